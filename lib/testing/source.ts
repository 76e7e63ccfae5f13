import { fileURLToPath } from 'node:url';
import type { App } from '../model/app.ts';
import { loadApp } from '../toolchain/load-app.ts';

/** An app's folder, or what `defineApp` or `loadApp` gave. */
export type AppSource = App | string | URL;

export async function appOf(source: AppSource): Promise<App> {
  if (source instanceof URL) return loadApp(fileURLToPath(source));
  return typeof source === 'string' ? loadApp(source) : source;
}
