import { checkedKey } from '../../../core/contracts/index.ts';
import { type Delivery, type Draft, isDiscarded } from '../../../core/delivery/index.ts';
import type { CursorId } from '../../../core/log/index.ts';
import { getOrCreate, type Item, type ItemKey, type Ports, type Write } from '../../../core/ports/index.ts';
import {
  INLINE_BYTES,
  jsonBytes,
  putRecord,
  recordOf,
  rereading,
  type Stored,
} from '../../../core/store/index.ts';
import { PermanentError } from '../../../model/errors.ts';
import type { Envelope } from '../../../model/messages.ts';
import type { Projection } from '../../../model/views/index.ts';
import { indexEntries } from '../indexes.ts';
import { type KeysNote, personalKeysKey, type Trace } from '../stored.ts';
import { withKeys } from './keys-note.ts';
import type { Projector } from './projector.ts';
import { evolveRow } from './rows.ts';
import {
  changesWhenErased,
  type ErasedForms,
  evolveTraced,
  heardOf,
  isLong,
  isTraced,
  spill,
  traceIn,
  withFirstRevision,
} from './trace.ts';

/** Each row is an item of the event's transaction. */
const MAX_ROWS_PER_EVENT = 50;

/** With this many events of each cursor, the rows of a transaction's cursors still fit in one call. */
const EVENTS_READ_AHEAD = 5;

/** A transaction is limited to 4 MB, so a row that is larger than its share goes to a blob. */
const INLINE_BYTES_IN_ALL = 3_000_000;

/** How many rows of a transaction may move their sources to a record of their own. The others do so in a later one. */
const SPILLS = 10;

/** The keys of one event's rows go to a blob above this size, because a transaction may have dozens of such lists. */
const INLINE_KEYS_BYTES = 5000;

/** A cursor's note of personal keys shares a write unit with the progress of its log, up to this size. */
const NOTE_BYTES = 400;

/** The keys of an event's rows, which erasing the event would change. */
interface PersonalKeys {
  readonly cursor: CursorId;
  readonly sequence: number;
  readonly keys: readonly string[];
}

type StoredRow = Stored<unknown> & Pick<Item, 'body'>;

interface Row {
  readonly key: ItemKey;
  /** A cursor of the row's generation. */
  readonly cursor: CursorId;
  readonly value: unknown;
  /** The value that was read. */
  readonly before: unknown;
  /** The revision that was read, which the write expects. */
  readonly revision: number;
  /** Only a view that hears personal data has one. */
  readonly trace?: Trace;
}

const nameOf = ({ pk, sk }: ItemKey): string => `${pk} ${sk}`;

/** Collects the changes to the rows of cross-key views. */
export function rowsDraft(
  ports: Ports,
  viewOf: (cursor: CursorId) => Projector<Projection>,
  hasTraces: boolean,
): Draft {
  /** What traces can add to the transaction beyond what is collected: the spills, and the next event's keys. */
  const traceItems = hasTraces ? SPILLS + 1 : 0;
  const stored = new Map<string, StoredRow | undefined>();
  const changed = new Map<string, Row>();
  const knownKeys = new Map<Delivery, ItemKey[]>();
  const erasedForms: ErasedForms = new Map();
  /** Those that are in no note, and so need a record each. */
  const personalKeys = new Set<PersonalKeys>();

  function keysOf(delivery: Delivery, cursor: CursorId): ItemKey[] {
    const { projection, open, tableFor } = viewOf(cursor);
    const pk = tableFor(cursor).rows;
    return getOrCreate(knownKeys, delivery, () =>
      rowKeys(projection, open(delivery)).map((sk) => ({ pk, sk })),
    );
  }

  /** Adds an event to its rows, which have been read. */
  function fold(delivery: Delivery, cursor: CursorId, keys: readonly ItemKey[]): void {
    const { projection, open } = viewOf(cursor);
    const heard = isTraced(projection) ? heardOf(delivery, erasedForms) : undefined;
    const next = keys.map((key): Row => {
      const { value: before, revision = 0, body } = stored.get(nameOf(key)) ?? {};
      const { value, trace } = changed.get(nameOf(key)) ?? { value: before };
      const evolved: Pick<Row, 'value' | 'trace'> = heard
        ? evolveTraced(projection, { value, trace: trace ?? traceIn({ body }) }, heard, key.sk)
        : { value: evolveRow(projection, value, open(delivery), key.sk) };
      return { key, cursor, before, revision, value: evolved.value, trace: evolved.trace };
    });
    for (const row of next) changed.set(nameOf(row.key), row);
    if (!heard) return;
    const names = keys.map(({ sk }) => sk);
    if (changesWhenErased(projection, heard, names, (event) => rowKeys(projection, event)))
      personalKeys.add({ cursor, sequence: delivery.position, keys: names });
  }

  async function read(keys: readonly ItemKey[]): Promise<void> {
    const missing = keys.filter((key) => !stored.has(nameOf(key)));
    const rows = missing.length > 0 ? await readRows(ports, missing) : [];
    const found = new Map(rows.map((row) => [nameOf(row.key), row]));
    // A read that took too long may end after another, whose revision a change already rests on.
    for (const name of missing.map(nameOf)) if (!stored.has(name)) stored.set(name, found.get(name));
  }

  // A removed row stays as null: were it deleted, its revisions would start again and a stale writer could match one.
  async function put(
    { key, cursor, value, before, revision, trace }: Row,
    spills: boolean,
  ): Promise<Write[]> {
    const { tableFor, announcerFor } = viewOf(cursor);
    const spilled = trace && spills ? await spill(ports, key, trace) : undefined;
    const body = trace && JSON.stringify(spilled?.trace ?? trace);
    const write = await putRecord(ports, key, value, {
      expect: revision,
      body,
      indexes: indexEntries(tableFor(cursor).indexes, key.pk, key.sk, value),
      wakeups: announcerFor(cursor)?.(key.sk, before, value),
      inlineBytes: Math.min(INLINE_BYTES, INLINE_BYTES_IN_ALL / changed.size) - Buffer.byteLength(body ?? ''),
    });
    return trace ? [withFirstRevision(ports, write), ...(spilled ? [spilled.write] : [])] : [write];
  }

  async function writes(): Promise<Write[]> {
    const rows = [...changed.values()];
    const sourcesOf = ({ trace }: Row): number => Object.keys(trace?.logs ?? {}).length;
    const longest = rows
      .filter(({ trace }) => trace && isLong(trace))
      .sort((a, b) => sourcesOf(b) - sourcesOf(a))
      .slice(0, SPILLS);
    const all = await Promise.all([
      ...rows.map((row) => put(row, longest.includes(row))),
      ...[...personalKeys].map(({ cursor, sequence, keys }) => {
        const key = personalKeysKey(viewOf(cursor).tableFor(cursor).rows, cursor, sequence);
        return putRecord(ports, key, keys, { inlineBytes: INLINE_KEYS_BYTES });
      }),
    ]);
    return all.flat();
  }

  return {
    async readAhead(cursors) {
      try {
        await read(
          cursors.flatMap(({ id, pending }) =>
            pending
              .slice(0, EVENTS_READ_AHEAD)
              .flatMap((next) => (isDiscarded(next) ? [] : keysOf(next, id).slice(0, 1))),
          ),
        );
      } catch {
        // `apply` meets the same error, and there it fails only the cursor that it belongs to.
      }
    },
    apply(delivery, cursor, deadline) {
      const keys = keysOf(delivery, cursor);
      if (keys.every((key) => stored.has(nameOf(key)))) return fold(delivery, cursor, keys);
      return read(keys).then(() => {
        deadline.throwIfPassed();
        fold(delivery, cursor, keys);
      });
    },
    noteOn(cursor, stored) {
      let note = stored as KeysNote | undefined;
      for (const one of personalKeys) {
        if (one.cursor !== cursor) continue;
        const longer = withKeys(note, one.sequence, one.keys);
        if (jsonBytes(longer) > NOTE_BYTES) continue;
        note = longer;
        personalKeys.delete(one);
      }
      return note;
    },
    isFull: (room) => changed.size + personalKeys.size + MAX_ROWS_PER_EVENT + traceItems > room,
    writes,
  };
}

function readRows(ports: Ports, keys: readonly ItemKey[]): Promise<StoredRow[]> {
  return rereading(async () => {
    const items = (await ports.store.getMany(keys)).filter((item) => item !== undefined);
    return Promise.all(items.map(async (item) => ({ body: item.body, ...(await recordOf(ports, item)) })));
  });
}

export function rowKeys(projection: Projection, event: Envelope): string[] {
  const given = [projection.key?.(event) ?? []].flat();
  const keys = [...new Set(given.map((key) => checkedKey(key, `The key of a row of ${projection.name}`)))];
  if (keys.length > MAX_ROWS_PER_EVENT) {
    const message = `${keys.length} rows for one event is past the limit of ${MAX_ROWS_PER_EVENT}`;
    throw new PermanentError('too-many-rows', message);
  }
  return keys;
}
