import { byType, checkedKey, opened } from '../../../core/contracts/index.ts';
import { isDiscarded, loadCursor, nextDelivery } from '../../../core/delivery/index.ts';
import { awaitLastCommit } from '../../../core/log/index.ts';
import { required } from '../../../core/ports/index.ts';
import type { ReaderOptions, Runtime } from '../../../core/runtime/index.ts';
import { rereading } from '../../../core/store/index.ts';
import type { Key } from '../../../model/messages.ts';
import { isRemoteStream } from '../../../model/share.ts';
import type { Projection } from '../../../model/views/index.ts';
import { knownGenerations, madeBy, subscriberOfView } from '../generations.ts';
import { type Evolve, foldInOrder, hasLateAhead, heardIn } from '../writing/late-events.ts';
import { evolveRow } from '../writing/rows.ts';
import { ignoredIn } from './ignored.ts';
import { readerFor, reporting, viewReader } from './read.ts';

/** The reader for handlers. On a per-key view, its `get` includes the events that the view has yet to handle. */
export function projectionReader(
  runtime: Runtime,
  projection: Projection,
  { caller, inRequest, onRead }: ReaderOptions = {},
): object {
  const stored = readerFor(caller, viewReader(runtime, projection));
  async function get(given: Key): Promise<unknown> {
    const { stream } = required(projection.on[0], 'an event of the view');
    const key = checkedKey(given, 'key');
    if (inRequest) await awaitLastCommit(runtime, { stream, key });
    return currentRow(runtime, projection, key);
  }
  return reporting(projection, projection.key ? stored : { ...stored, get }, onRead);
}

/**
 * Reads one row of a per-key view, and folds in the events that the view has yet to handle. Nothing is stored.
 * It starts from the newest generation of this code. During a deploy there may be none, and the whole log is folded.
 */
export async function currentRow(runtime: Runtime, projection: Projection, key: string): Promise<unknown> {
  const subscriber = subscriberOfView(runtime, projection.name);
  const own = (await knownGenerations(runtime, subscriber.id)).find(madeBy(subscriber));
  const types = byType(projection.on);
  const id = {
    subscriber: subscriber.id,
    stream: required(projection.on[0], 'an event of the view').stream,
    key: checkedKey(key, 'key'),
    branch: own?.id ?? 'none',
  };
  const cursor = await rereading(() => loadCursor(runtime, subscriber, id));
  // A cursor with no stored item may belong to a generation that was just deleted.
  const options = { since: {}, revisits: own?.status === 'building' || cursor.progress.revision === 0 };
  const evolve: Evolve = (before, { envelope }) =>
    evolveRow(
      projection,
      before,
      opened(required(types.get(envelope.type), 'the event type'), envelope),
      key,
    );
  if (isRemoteStream(id.stream) && (await hasLateAhead(runtime, cursor)))
    return foldInOrder(await heardIn(runtime, subscriber, id), evolve, key) ?? undefined;
  let row = cursor.value;
  let after = cursor.progress.position;
  const { known, remember } = ignoredIn(runtime, subscriber, id, 'get');
  if (known && known.after <= after && after < known.through) {
    after = known.after;
    cursor.progress = { ...cursor.progress, position: known.through };
    cursor.scanned = { position: known.through };
  }
  while (await nextDelivery(runtime, cursor, options)) {
    for (const delivery of cursor.pending.splice(0)) {
      if (!isDiscarded(delivery)) row = evolve(row, delivery, key);
      after = delivery.position;
    }
  }
  // A log of another app may be read out of the order of its positions.
  if (!isRemoteStream(id.stream)) remember({ after, through: cursor.scanned.position });
  return row ?? undefined;
}
