import { fileURLToPath } from 'node:url';
import type { App } from '../model/app.ts';
import { loadApp } from '../toolchain/load-app.ts';

/** The path or URL of an app's folder, or an app from `defineApp` or `loadApp`. */
export type AppSource = App | string | URL;

export async function appOf(source: AppSource): Promise<App> {
  if (source instanceof URL) return loadApp(fileURLToPath(source));
  return typeof source === 'string' ? loadApp(source) : source;
}
