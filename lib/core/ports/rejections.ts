import { loggable } from './error-text.ts';
import type { Monitor } from './ports.ts';

/**
 * Logs a rejected promise that nobody awaits, where Node would end the process. Ending it would cut short
 * the other handlers that are running, and they would be blamed for the crash.
 */
export function reportUnhandledRejections(monitor: Monitor): void {
  process.on('unhandledRejection', (error) =>
    monitor.report('unhandled-rejection', {
      ...loggable(error),
      remedy: 'A handler has not awaited a promise',
    }),
  );
}
