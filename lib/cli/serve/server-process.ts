import { fork } from 'node:child_process';
import { extname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { BatonError } from '../../model/errors.ts';
import { HEARTBEAT_MS, type Report, type ServeOptions } from './protocol.ts';

/** A server counts as blocked when it has sent no heartbeat for a handler's time limit plus this long. */
const GRACE_SECONDS = 2;
/** A stopping server is killed after this long. The server itself gives running handlers three seconds to finish. */
const STOP_MS = 5000;

export type Ending =
  | { readonly kind: 'stopped' }
  /** The process ended after the app was loaded, so a handler may be the cause. */
  | { readonly kind: 'crashed'; readonly how: string }
  | { readonly kind: 'refused' | 'killed'; readonly error: BatonError };

export interface ServerProcess {
  readonly ended: Promise<Ending>;
  stop(): void;
}

const entry = fileURLToPath(new URL(`./server${extname(import.meta.url)}`, import.meta.url));

/** Starts the server in a process of its own, and ends that process if it blocks. */
export function startServer(options: ServeOptions, onListening: (url: string) => void): ServerProcess {
  const child = fork(entry, [JSON.stringify(options), String(process.pid)], {
    stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
  });
  let ending: Ending | undefined;
  let blockedAfterSeconds: number | undefined;
  let debugged = false;
  // Heartbeats are counted instead of timed, so that a laptop's sleep is not mistaken for a blocked process.
  let missedBeats = 0;

  const watchdog = setInterval(() => {
    if (
      blockedAfterSeconds === undefined ||
      debugged ||
      ++missedBeats * HEARTBEAT_MS <= blockedAfterSeconds * 1000
    )
      return;
    ending ??= { kind: 'crashed', how: `was blocked for ${blockedAfterSeconds} seconds` };
    child.kill('SIGKILL');
  }, HEARTBEAT_MS);

  child.on('message', (report: Report) => {
    missedBeats = 0;
    if (report.kind === 'alive') debugged = report.debugged;
    if (report.kind === 'loaded') blockedAfterSeconds = report.handlerSeconds + GRACE_SECONDS;
    if (report.kind === 'listening') onListening(report.url);
    if (report.kind === 'stopping') ending ??= { kind: 'stopped' };
    if (report.kind === 'refused')
      ending ??= { kind: 'refused', error: new BatonError(report.code, report.detail) };
  });

  function endingOf(code: number | null, signal: string | null): Ending {
    // A handler's fault does not cause these signals, so someone has stopped the server on purpose.
    if (signal === 'SIGKILL' || signal === 'SIGTERM' || signal === 'SIGINT')
      return { kind: 'killed', error: new BatonError('killed', `The server was ended by ${signal}.`) };
    const how = signal ? `ended with ${signal}` : `exited with code ${code}`;
    if (blockedAfterSeconds !== undefined) return { kind: 'crashed', how };
    return { kind: 'refused', error: new BatonError('wiring', `The app ${how} while it was being loaded.`) };
  }

  return {
    ended: new Promise<Ending>((resolve, reject) => {
      child.on('error', reject).on('close', (code, signal) => resolve(ending ?? endingOf(code, signal)));
    }).finally(() => clearInterval(watchdog)),
    stop() {
      ending ??= { kind: 'stopped' };
      if (child.connected) child.kill('SIGTERM');
      setTimeout(() => child.kill('SIGKILL'), STOP_MS).unref();
    },
  };
}
