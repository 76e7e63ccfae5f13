import type { QueueRecord } from '../../ports/ports.ts';
import type { Runtime } from '../../runtime/runtime.ts';

/** After this many attempts that never ended, the message is taken to be the cause of the crashes. */
export const MAX_CRASHES = 3;

/** Who started a recorded attempt, and the time by which that attempt must have ended. */
interface AttemptOwner {
  readonly due: number;
  readonly by?: string;
}

/**
 * Whether this record may have killed a process. A record that is sent again from a dead-letter queue does not count as
 * redelivered, so it carries the flag `careful`.
 */
export function mayHaveCrashed({ redelivered, message }: QueueRecord): boolean {
  return redelivered || ('careful' in message && message.careful === true);
}

/**
 * Code that kills its process cannot store its own failure. So once a crash is suspected, each attempt is recorded
 * before it starts, and an attempt that ends removes that record. `crashes` counts the records that were not removed.
 */
export function recoveryAction(crashes: number, suspected: boolean): 'run' | 'record' | 'give-up' {
  if (crashes >= MAX_CRASHES) return 'give-up';
  return suspected || crashes > 0 ? 'record' : 'run';
}

/** The owner of an attempt that this process starts now, and ends within `ms`. */
export function attemptOwner({ clock, settings }: Runtime, ms: number): AttemptOwner {
  return { due: clock.now() + ms, by: settings.soleProcess };
}

/** Taking over an attempt that is still running would void its result and count it as a crash. */
export function mayStillRun({ clock, settings }: Runtime, { due = 0, by }: Partial<AttemptOwner>): boolean {
  return by === settings.soleProcess && due > clock.now();
}
