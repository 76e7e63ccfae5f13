// Cursors that often commit together can keep their positions in one item for each log, so that a transaction pays for
// one write of progress. That item holds only plain positions. A cursor that needs a delivery state moves to an item of
// its own for good, and the same transaction marks it as moved, which stops any worker that read its old position.

import type { CursorId } from '../../log/wake.ts';
import type { ItemKey, Ports, Write } from '../../ports/ports.ts';
import type { SubscriberPlan } from '../../runtime/plan.ts';
import { CONFLICT, retryOnConflict, tryWrite } from '../../store/conflicts.ts';
import type { LogId } from '../../store/keys.ts';
import { putRecord, recordOf, type Stored } from '../../store/records.ts';
import { type SharedNotes, type SharedPositions, sharedEntryName, sharedProgressKey } from '../stored.ts';

export interface SharedProgress extends Stored<SharedPositions> {
  readonly notes: SharedNotes;
}

/** A cursor's new entry, with the item as that cursor read it. */
export interface SharedChange {
  readonly read: SharedProgress;
  readonly cursor: CursorId;
  readonly position: number | null;
  /** Replaces the cursor's note. Default: it stays. */
  readonly note?: unknown;
}

async function readShared(ports: Ports, key: ItemKey): Promise<SharedProgress> {
  const item = await ports.store.get(key);
  if (!item) return { key, value: {}, revision: 0, notes: {} };
  return { ...(await recordOf<SharedPositions>(ports, item)), notes: JSON.parse(item.body ?? '{}') };
}

/** The cursor's position and the shared item that holds it. Undefined if the cursor's own item must be read. */
export async function readSharedProgress(
  ports: Ports,
  { owner, always }: NonNullable<SubscriberPlan['sharedProgress']>,
  id: CursorId,
): Promise<{ position: number; shared: SharedProgress } | undefined> {
  const shared = await readShared(ports, sharedProgressKey(owner, id));
  const { [sharedEntryName(id)]: position = always ? 0 : null } = shared.value;
  return position === null ? undefined : { position, shared };
}

export function sameItem(a: ItemKey, b: ItemKey): boolean {
  return a.pk === b.pk && a.sk === b.sk;
}

/**
 * The shared items after these changes. Each item is based on the oldest read of it, so that a stale read leads to a
 * conflict.
 */
export function withChanges(changes: readonly SharedChange[]): SharedProgress[] {
  const items: SharedProgress[] = [];
  for (const { read } of changes.toSorted((a, b) => a.read.revision - b.read.revision)) {
    if (items.some(({ key }) => sameItem(key, read.key))) continue;
    const [value, notes] = [{ ...read.value }, { ...read.notes }];
    for (const { cursor, position, note } of changes.filter((one) => sameItem(one.read.key, read.key))) {
      value[sharedEntryName(cursor)] = position;
      if (note !== undefined) notes[sharedEntryName(cursor)] = note;
    }
    items.push({ key: read.key, value, notes, revision: read.revision + 1 });
  }
  return items;
}

export function putShared(ports: Ports, items: readonly SharedProgress[]): Promise<Write[]> {
  return Promise.all(
    items.map(({ key, value, notes, revision }) => {
      const body = JSON.stringify(notes);
      return putRecord(ports, key, value, { expect: revision - 1, ...(body !== '{}' && { body }) });
    }),
  );
}

type Content = Pick<SharedProgress, 'value' | 'notes'>;

/** Changes a shared item by compare-and-set, unless it would stay the same. A worker that holds it then reads it again. */
function updateShared(ports: Ports, key: ItemKey, change: (stored: Content) => Content): Promise<void> {
  const textOf = ({ value, notes }: Content): string => JSON.stringify([value, notes]);
  return retryOnConflict(async () => {
    const stored = await readShared(ports, key);
    const next = change(stored);
    if (textOf(next) === textOf(stored)) return undefined;
    const writes = await putShared(ports, [{ ...next, key, revision: stored.revision + 1 }]);
    return (await tryWrite(ports, writes)) ? undefined : CONFLICT;
  });
}

export async function readSharedNotes(ports: Ports, owner: string, log: LogId): Promise<SharedNotes> {
  return (await readShared(ports, sharedProgressKey(owner, log))).notes;
}

export function changeSharedNotes(
  ports: Ports,
  owner: string,
  log: LogId,
  change: (notes: SharedNotes) => SharedNotes,
): Promise<void> {
  return updateShared(ports, sharedProgressKey(owner, log), ({ value, notes }) => ({
    value,
    notes: change(notes),
  }));
}

/** Removes the entry of a cursor that no longer runs. An empty item stays, or its revisions would start again. */
export async function forgetSharedProgress(ports: Ports, owner: string, id: CursorId): Promise<void> {
  await updateShared(ports, sharedProgressKey(owner, id), (stored) => {
    const { [sharedEntryName(id)]: _position, ...value } = stored.value;
    const { [sharedEntryName(id)]: _note, ...notes } = stored.notes;
    return { value, notes };
  });
}
