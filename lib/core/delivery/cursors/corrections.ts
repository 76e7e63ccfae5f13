import { BatonError } from '../../../model/errors.ts';
import type { Envelope, MessageType } from '../../../model/messages.ts';
import { storable } from '../../contracts/storable.ts';
import { keyIn, storableAs } from '../../contracts/values.ts';
import { IMPORTED_REASONS, listedIn, replacementEntry } from '../../erasure/stored.ts';
import type { DeliveryState, Progress } from '../../log/progress.ts';
import type { CursorId } from '../../log/wake.ts';
import type { Ports, Write } from '../../ports/ports.ts';
import { partitions, sortable } from '../../store/keys.ts';
import { putRecord, valuesIn } from '../../store/records.ts';
import { type Correction, correctionKey } from '../stored.ts';

/** A cursor's corrections of the messages from position `from` to `to`, in order. */
export function readCorrections(
  ports: Ports,
  cursor: CursorId,
  from: number,
  to?: number,
): Promise<Correction[]> {
  const range = { from: sortable(from), to: to === undefined ? undefined : sortable(to + 1) };
  return valuesIn<Correction>(ports, partitions.corrections(cursor.subscriber, cursor), range);
}

/** No transaction takes as long as all of these waits to commit. */
const COMMITTING = { waits: 10, waitMs: 100 };

/**
 * The corrections that a cursor has ahead of it. DynamoDB commits a transaction item by item, so progress can be read
 * before the correction that was stored with it. Without that correction, a discarded message would run.
 */
export async function correctionsAhead(
  ports: Ports,
  cursor: CursorId,
  { position, until, deliveryState: { correction: latest } }: Progress,
): Promise<Correction[]> {
  for (let waits = 0; ; waits++) {
    const found = await readCorrections(ports, cursor, position + 1, until);
    const isWhole = !latest || found.some((one) => correctionKey(cursor, one).sk === latest);
    if (isWhole || waits === COMMITTING.waits) return found;
    await ports.clock.sleep(COMMITTING.waitMs);
  }
}

/** The write of a message's next correction, and what the cursor's delivery state says of it. */
export async function correct(
  ports: Ports,
  cursor: CursorId,
  fields: Omit<Correction, 'number' | 'time'>,
): Promise<{ write: Write; state: Pick<DeliveryState, 'corrected' | 'correction'> }> {
  const { position } = fields;
  const number = ((await readCorrections(ports, cursor, position, position)).at(-1)?.number ?? 0) + 1;
  const correction: Correction = { ...fields, number, time: new Date(ports.clock.now()).toISOString() };
  return {
    write: await putCorrection(ports, cursor, correction),
    state: { corrected: true, correction: correctionKey(cursor, correction).sk },
  };
}

export function putCorrection(
  ports: Ports,
  cursor: CursorId,
  correction: Correction,
  { isImported = false } = {},
): Promise<Write> {
  const key = correctionKey(cursor, correction);
  // Its data may be about somebody whom the message does not name, and its reason may quote anybody.
  const ofData = correction.replacement && [replacementEntry(key, ports.clock.now())];
  const indexes = isImported && correction.reason ? listedIn(IMPORTED_REASONS, key, ofData) : ofData;
  return putRecord(ports, key, correction, { expect: 0, indexes });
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
