import type { Clock } from '../../../core/ports/ports.ts';
import type { CountMessages } from '../queue-counts.ts';

/** SQS takes up to a minute to apply a new redrive policy, and as long for its counts to be exact. */
const QUIET_MS = 60_000;
const POLL_MS = 2000;
const MOST_POLLS = 300;

/**
 * Waits until these dead-letter queues have been empty for a minute. In 0.1.0 each function had one, which
 * CloudFormation deletes, with whatever it holds, once the stack's other changes are made.
 */
export async function waitUntilDrained(
  clock: Clock,
  count: CountMessages,
  queues: readonly string[],
): Promise<void> {
  let emptySince = clock.now();
  let full: string[] = [];
  for (let poll = 0; poll < MOST_POLLS; poll++) {
    const counts = await Promise.all(queues.map(count));
    if (!counts.some(Boolean)) return;
    full = queues.filter((_, index) => counts[index]?.waiting || counts[index]?.inFlight);
    if (full.length > 0) emptySince = clock.now();
    else if (clock.now() - emptySince >= QUIET_MS) return;
    await clock.sleep(POLL_MS);
  }
  throw new Error(
    `This deploy would delete dead letters that are not yet sent back, in ${(full.length > 0 ? full : queues).join(', ')}. Look for \`message-failed\` in the log, and deploy again.`,
  );
}
