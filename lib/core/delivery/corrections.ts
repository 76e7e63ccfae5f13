import { BatonError } from '../../model/errors.ts';
import type { Envelope, MessageType } from '../../model/messages.ts';
import { keyIn, storable, storableAs } from '../contracts/values.ts';
import type { CursorId } from '../log/wake.ts';
import type { Ports, Write } from '../ports/ports.ts';
import { partitions, sortable } from '../store/keys.ts';
import { putRecord, recordsIn } from '../store/records.ts';
import { type Correction, correctionKey } from './stored.ts';

/** In order, from position `from` to `to`. */
export async function readCorrections(
  ports: Ports,
  cursor: CursorId,
  from: number,
  to?: number,
): Promise<Correction[]> {
  const range = { from: sortable(from), to: to === undefined ? undefined : sortable(to + 1) };
  const records = await recordsIn<Correction>(
    ports,
    partitions.corrections(cursor.subscriber, cursor),
    range,
  );
  return records.map((record) => record.value);
}

/** The write of a message's next correction. */
export async function correct(
  ports: Ports,
  cursor: CursorId,
  fields: Omit<Correction, 'number' | 'time'>,
): Promise<Write> {
  const { position } = fields;
  const number = ((await readCorrections(ports, cursor, position, position)).at(-1)?.number ?? 0) + 1;
  const correction: Correction = { ...fields, number, time: new Date(ports.clock.now()).toISOString() };
  return putCorrection(ports, cursor, correction);
}

export function putCorrection(ports: Ports, cursor: CursorId, correction: Correction): Promise<Write> {
  return putRecord(ports, correctionKey(cursor, correction), correction, { expect: 0 });
}

/** Validates a message's replacement data. It is handled at the original's position, so its key cannot change. */
export function checkedReplacement(
  type: MessageType | undefined,
  original: Envelope,
  replacement: unknown,
): NonNullable<Correction['replacement']> {
  if (!type) return { version: original.version, data: storable(replacement, 'data') };
  const { data, parsed } = storableAs(type.schema, replacement, 'data');
  if ((keyIn(type, parsed, 'data') ?? original.key) !== original.key) {
    throw new BatonError(
      'invalid-key',
      `data: the key must stay ${JSON.stringify(original.key)}. To move it, discard it and send a new one.`,
    );
  }
  return { version: type.version, data };
}
