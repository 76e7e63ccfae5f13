import { LOGS_PER_STEP, sharedProgressKey, type Walk } from '../../../core/delivery/index.ts';
import type { Ports } from '../../../core/ports/index.ts';
import type { SubscriberPlan } from '../../../core/runtime/index.ts';
import { type LogId, partitions } from '../../../core/store/index.ts';
import { streamOfRows } from '../generations.ts';
import { type Generation, progressOwnerOf } from '../stored.ts';

// Logs are listed by an index, which may lack the newest. The logs that a generation has handled can also be listed by a
// consistent read, from its rows or its shared progress.

/** False for an external projection, and for a cross-key generation that 0.1.0 started. */
export function listsItsLogs(subscriber: SubscriberPlan, generation: Generation): boolean {
  return streamOfRows(subscriber) !== null || generation.sharesProgress === true;
}

/** The next page of logs among which are all that the generation has handled. */
export async function nextKnownLogs(
  { store }: Ports,
  subscriber: SubscriberPlan,
  generation: Generation,
  { streams, cursor }: Walk,
): Promise<{ walk: Walk; logs: LogId[] }> {
  const [stream, ...later] = streams;
  if (stream === undefined) return { walk: { streams }, logs: [] };
  const pk = generation.sharesProgress
    ? sharedProgressKey(progressOwnerOf(subscriber.id), { stream, key: '' }).pk
    : partitions.view(subscriber.id, generation.id);
  const { items, more } = await store.query(pk, { from: cursor, limit: LOGS_PER_STEP });
  const keys = items.map(({ sk }) => sk).filter((key) => key !== cursor);
  return {
    walk: more ? { streams, cursor: keys.at(-1) } : { streams: later },
    logs: keys.map((key) => ({ stream, key })),
  };
}
