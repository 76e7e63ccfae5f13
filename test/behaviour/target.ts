import { fileURLToPath } from 'node:url';
import type { Ports } from '../../lib/core/ports/ports.ts';
import type { httpTo } from '../support/run.ts';

export const APP_FOLDER = fileURLToPath(new URL('./app', import.meta.url));

/** The app in `APP_FOLDER`, running. Tests may share one, so each uses keys of its own. */
export interface Target extends ReturnType<typeof httpTo> {
  readonly ports: Ports;
  /** Resolves when nothing is left to do but wait for timers. */
  idle(): Promise<void>;
  advance(seconds: number): Promise<void>;
}

export type Open = () => Promise<Target>;
