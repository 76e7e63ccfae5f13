import { loadCursor, progressKeyOf, save } from '../../../core/delivery/index.ts';
import { erasedFailure, type Finding, isFirstVisit } from '../../../core/erasure/index.ts';
import { byOwnersOrder } from '../../../core/log/index.ts';
import { CONFLICT, type LogId, rereading, retryOnConflict } from '../../../core/store/index.ts';
import { isRemoteStream } from '../../../model/share.ts';
import { indexEntries } from '../indexes.ts';
import { evolveRow } from '../writing/rows.ts';
import { openFor } from '../writing/trace.ts';
import { announcerOf, dropNotice, folding, isSame, type Refold, type Reheard, rehear } from './refold.ts';

/** Folds a log's row again, as far as its cursor has come. A worker that holds the old row then loses its next write. */
export async function erasePerKeyRow(refold: Refold, log: LogId): Promise<Finding[]> {
  const { runtime, erasure, projection, plan, generation, table } = refold;
  if (!isFirstVisit(erasure, `${table.rows} ${log.key}`)) return [];
  const id = { ...log, subscriber: plan.id, branch: generation.id };
  let value: unknown;
  let folded = 0;
  let isShared = false;
  return retryOnConflict(async () => {
    const item = await runtime.store.get(progressKeyOf(plan, id));
    if (!item) return [];
    await dropNotice(refold, item);
    const cursor = await rereading(() => loadCursor(runtime, plan, id));
    const { position, revision, deliveryState } = cursor.progress;
    if (revision !== item.revision) return CONFLICT;
    // Another app's events are folded in its order, so a newer copy may belong before those that are folded already.
    const isRemote = isRemoteStream(log.stream);
    if (isRemote) [value, folded] = [undefined, 0];
    const events = rehear(refold, log, folded, position);
    for await (const heard of isRemote ? await inOwnersOrder(events) : events) {
      value = folding(refold, heard, () =>
        evolveRow(projection, value, openFor(projection, heard.envelope), log.key),
      );
      isShared ||= heard.isOfOthers;
    }
    folded = position;
    const before = cursor.value;
    const error = deliveryState.error && erasedFailure(deliveryState.error);
    if (isSame(before, value) && !error) return [];
    const where = `${projection.name}/${log.key}`;
    const found = [
      isSame(before, value)
        ? { place: 'errors', where }
        : { place: 'rows', where, data: isShared ? undefined : before },
    ];
    if (erasure.dryRun) return found;
    const isStored = await save(runtime, cursor, {
      passed: 0,
      deliveryState: { ...deliveryState, error: error ?? deliveryState.error },
      value,
      indexes: indexEntries(table.indexes, table.rows, log.key, value),
      wakeups: announcerOf(refold)(log.key, before, value),
    });
    if (!isStored) return CONFLICT;
    return found;
  });
}

async function inOwnersOrder(events: AsyncIterable<Reheard>): Promise<Reheard[]> {
  const all: Reheard[] = [];
  for await (const heard of events) all.push(heard);
  return all.sort((a, b) => byOwnersOrder(a.place, b.place));
}
