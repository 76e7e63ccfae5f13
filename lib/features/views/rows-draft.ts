import { checkedKey } from '../../core/contracts/index.ts';
import { type Delivery, DRAFT_ITEMS, type Draft } from '../../core/delivery/index.ts';
import type { Ports, Write } from '../../core/ports/index.ts';
import { INLINE_BYTES, putRecord, readRecords } from '../../core/store/index.ts';
import { PermanentError } from '../../model/errors.ts';
import type { Envelope } from '../../model/messages.ts';
import type { Projection } from '../../model/views/index.ts';
import type { Announce } from './changes.ts';
import { indexEntries } from './indexes.ts';
import { evolveRow } from './rows.ts';
import type { Table } from './stored.ts';

/** Each row is an item of the event's transaction. */
const MAX_ROWS_PER_EVENT = 50;

/** A transaction is limited to 4 MB, so a row that is larger than its share goes to a blob. */
const INLINE_BYTES_IN_ALL = 3_000_000;

interface Row {
  readonly value: unknown;
  /** The value that was read. */
  readonly before?: unknown;
  /** The revision that was read, which the write expects. */
  readonly revision: number;
}

/** Collects the changes to the rows of a cross-key view. */
export function rowsDraft(
  ports: Ports,
  projection: Projection,
  { rows, indexes }: Table,
  open: (delivery: Delivery) => Envelope,
  announce?: Announce,
): Draft {
  const changed = new Map<string, Row>();

  async function read(keys: readonly string[]): Promise<Map<string, Row>> {
    const missing = keys.filter((key) => !changed.has(key)).map((sk) => ({ pk: rows, sk }));
    const stored = missing.length > 0 ? await readRecords(ports, missing) : [];
    return new Map(stored.map((row) => [row.key.sk, row]));
  }

  // A removed row stays as null: were it deleted, its revisions would start again and a stale writer could match one.
  function put([sk, { value, before, revision }]: [string, Row]): Promise<Write> {
    return putRecord(ports, { pk: rows, sk }, value, {
      expect: revision,
      indexes: indexEntries(indexes, rows, sk, value),
      wakeups: announce?.(sk, before, value),
      inlineBytes: Math.min(INLINE_BYTES, INLINE_BYTES_IN_ALL / changed.size),
    });
  }

  return {
    async apply(delivery, _, { signal }) {
      const keys = rowKeys(projection, open(delivery));
      const stored = await read(keys);
      signal.throwIfAborted();
      const next = keys.map((key): [string, Row] => {
        const { value, revision = 0 } = changed.get(key) ?? stored.get(key) ?? {};
        const before = changed.has(key) ? changed.get(key)?.before : value;
        return [key, { value: evolveRow(projection, value, open(delivery), key), before, revision }];
      });
      for (const [key, row] of next) changed.set(key, row);
    },
    isFull: () => changed.size + MAX_ROWS_PER_EVENT > DRAFT_ITEMS,
    writes: () => Promise.all([...changed].map(put)),
  };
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
