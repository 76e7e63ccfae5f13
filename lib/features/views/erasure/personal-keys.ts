// An erased event no longer says which rows it went to, if their keys were personal. So a view notes such keys when it
// gets the event. The note shares the item that holds the cursor's position, which is written anyway. Only when that
// is full, or the cursor has an item of its own, does an event get a record for its keys.

import { changeSharedNotes, readSharedNotes, sharedEntryName } from '../../../core/delivery/index.ts';
import type { Erasure } from '../../../core/erasure/index.ts';
import { distinct, getOrCreate, type ItemKey, type Ports } from '../../../core/ports/index.ts';
import {
  type LogId,
  partitions,
  putRecord,
  readValue,
  recordsIn,
  type Stored,
  write,
} from '../../../core/store/index.ts';
import {
  generationsIn,
  type KeysNote,
  personalKeysKey,
  progressOwnerOf,
  type ViewRegistration,
} from '../stored.ts';
import { keysIn, withKeys } from '../writing/keys-note.ts';
import type { Refold } from './refold.ts';

/** The keys that one log's events had when a generation got them. */
export interface FormerKeys {
  /** Undefined if erasing the event would not have changed its keys. */
  of(sequence: number): Promise<readonly string[] | undefined>;
  /** Stores the keys that these events have now, or forgets those that are given as undefined. */
  replace(changes: ReadonlyMap<number, readonly string[] | undefined>): Promise<void>;
}

export async function formerKeys(
  { runtime, plan, generation, table }: Refold,
  log: LogId,
): Promise<FormerKeys> {
  const owner = progressOwnerOf(plan.id);
  const entry = sharedEntryName({ subscriber: plan.id, branch: generation.id });
  const note = generation.sharesProgress ? (await readSharedNotes(runtime, owner, log))[entry] : undefined;
  const noted = (sequence: number): readonly string[] | undefined => keysIn(note as KeysNote, sequence);
  const recordKey = (sequence: number): ItemKey => personalKeysKey(table.rows, log, sequence);
  return {
    of: async (sequence) => noted(sequence) ?? (await readValue<string[]>(runtime, recordKey(sequence))),
    async replace(changes) {
      for (const [sequence, keys] of changes) {
        if (noted(sequence)) continue;
        const key = recordKey(sequence);
        await write(runtime, [keys ? await putRecord(runtime, key, keys) : { delete: key }]);
      }
      const inNote = [...changes].filter(([sequence]) => noted(sequence));
      if (inNote.length === 0) return;
      await changeSharedNotes(runtime, owner, log, (notes) => ({
        ...notes,
        [entry]: inNote.reduce(
          (changed, [sequence, keys]) => withKeys(changed, sequence, keys),
          notes[entry] as KeysNote | undefined,
        ),
      }));
    },
  };
}

const registries = new WeakMap<Erasure, Promise<Stored<ViewRegistration>[]>>();

/**
 * Removes a log's notes for the generations that get no more events. Those of a view that has left the app are removed
 * nowhere else, and the deletion of a generation can miss a log that is not listed yet.
 */
export async function forgetUnusedKeys(ports: Ports, erasure: Erasure, log: LogId): Promise<void> {
  const reading = getOrCreate(registries, erasure, () =>
    recordsIn<ViewRegistration>(ports, partitions.registry),
  );
  const views = (await reading).filter(
    ({ value }) => value.generations && Object.hasOwn(value.homes, log.stream),
  );

  function isUnused(entry: string): boolean {
    const [subscriber, branch] = entry.split('#');
    const generations = generationsIn(views.find(({ key }) => key.sk === subscriber)?.value);
    const own = generations.find(({ id }) => id === branch);
    // A higher number than the newest is that of a generation which has started since the registry was read.
    return own
      ? own.status === 'retired' || own.fingerprint === ''
      : Number(branch) < Number(generations[0]?.id);
  }

  for (const owner of distinct(views.map(({ key }) => progressOwnerOf(key.sk))))
    await changeSharedNotes(ports, owner, log, (notes) =>
      Object.fromEntries(Object.entries(notes).filter(([entry]) => !isUnused(entry))),
    );
}
