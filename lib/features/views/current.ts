import { byType, checkedKey, opened } from '../../core/contracts/index.ts';
import { isDiscarded, loadCursor, nextDelivery } from '../../core/delivery/index.ts';
import type { Runtime } from '../../core/runtime/index.ts';
import { rereading } from '../../core/store/index.ts';
import type { AnyEvent } from '../../model/messages.ts';
import type { Projection } from '../../model/views/index.ts';
import { knownGenerations, madeBy } from './generations.ts';
import { subscriberOfView } from './read.ts';
import { evolveRow } from './rows.ts';

/**
 * One row of a per-key view, with the events that its projection has yet to get folded in. Nothing is stored.
 * It starts from the newest generation of this code. During a deploy there may be none, and the whole log is folded.
 */
export async function currentRow(runtime: Runtime, projection: Projection, key: string): Promise<unknown> {
  const subscriber = subscriberOfView(runtime, projection.name);
  const own = (await knownGenerations(runtime, subscriber.id)).find(madeBy(subscriber));
  const types = byType(projection.on);
  const id = {
    subscriber: subscriber.id,
    stream: (projection.on[0] as AnyEvent).stream,
    key: checkedKey(key, 'key'),
    branch: own?.id ?? 'none',
  };
  const cursor = await rereading(() => loadCursor(runtime, subscriber, id));
  // A cursor without an item may also be one whose generation was just deleted.
  const options = { since: {}, revisits: own?.status === 'building' || cursor.progress.revision === 0 };
  let row = cursor.value;
  while (await nextDelivery(runtime, cursor, options)) {
    for (const delivery of cursor.pending.splice(0)) {
      if (isDiscarded(delivery)) continue;
      const event = opened(types.get(delivery.envelope.type) as AnyEvent, delivery.envelope);
      row = evolveRow(projection, row, event, key);
    }
  }
  return row ?? undefined;
}
