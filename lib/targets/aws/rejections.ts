import { reportUnhandledRejections } from '../../core/ports/rejections.ts';
import { logMonitor } from './monitor.ts';

const EVENT = 'unhandledRejection';

/** A bundle loads this module before the app's, so these listeners are the runtime's. */
const earlier = process.listeners(EVENT);

/**
 * Logs a rejection that nobody awaits, and removes the listener with which Lambda's runtime would end the process.
 * The app's own listeners stay. Call the result as an invocation starts, since AWS does not promise that its runtime
 * listens before it loads a bundle.
 */
export function surviveRejections(): () => void {
  for (const listener of earlier) process.off(EVENT, listener);
  reportUnhandledRejections(logMonitor);
  const own = process.listeners(EVENT);
  let isFirst = true;
  return () => {
    if (!isFirst) return;
    isFirst = false;
    for (const listener of process.listeners(EVENT))
      if (!own.includes(listener)) process.off(EVENT, listener);
  };
}
