// A row across logs does not show which logs it was made from. So a view that hears personal data keeps a trace with each
// row, and an erasure then folds that row again without reading any other log.

import { erasedFormsOf, opened } from '../../../core/contracts/index.ts';
import type { Delivery } from '../../../core/delivery/index.ts';
import { type Item, type ItemKey, type Ports, required, type Write } from '../../../core/ports/index.ts';
import { type LogId, putRecord, recordsIn } from '../../../core/store/index.ts';
import type { Envelope, MessageType } from '../../../model/messages.ts';
import type { Projection } from '../../../model/views/index.ts';
import { type Sources, sourcesKey, type Trace } from '../stored.ts';
import { evolveRow } from './rows.ts';

/** A row's newest sources share its item, and its write unit, until they take this many characters. */
const SOURCES_IN_ROW = 500;

/**
 * The erased forms of an event's data, cached by the decoded object, so that views which fold together compute them
 * once.
 */
export type ErasedForms = Map<unknown, readonly unknown[]>;

/** An event as a view gets it: corrected, but not yet upcast. */
export interface Heard {
  readonly envelope: Envelope;
  readonly erasedFor?: readonly string[];
  readonly erasedForms?: ErasedForms;
}

export function isTraced({ key, on }: Projection): boolean {
  return key !== undefined && on.some(({ personal }) => personal !== undefined);
}

export function heardOf(
  { envelope, entry, correction }: Omit<Delivery, 'position' | 'slot'>,
  erasedForms?: ErasedForms,
): Heard {
  return {
    envelope,
    erasedFor: correction?.replacement ? correction.erasedFor : entry.erasedFor,
    erasedForms,
  };
}

function typeOf({ name, on }: Projection, { type }: Envelope): MessageType {
  return required(
    on.find((one) => one.type === type),
    `the type ${type} of the view ${name}`,
  );
}

export function openFor(projection: Projection, envelope: Envelope): Envelope {
  return opened(typeOf(projection, envelope), envelope);
}

/** Whether `read` would give something else once one of the event's subjects is erased. In case of doubt it is true. */
export function changesWhenErased(
  projection: Projection,
  { envelope, erasedFor, erasedForms }: Heard,
  now: unknown,
  read: (event: Envelope) => unknown,
): boolean {
  const type = typeOf(projection, envelope);
  if (!type.personal) return false;
  try {
    const message = { type: envelope.type, version: envelope.version, data: envelope.data, erasedFor };
    // A decoded object belongs to one event, but other data can be equal in events of different types.
    const name = typeof message.data === 'object' && message.data ? message.data : JSON.stringify(message);
    const forms = erasedForms?.get(name) ?? erasedFormsOf(type, message);
    erasedForms?.set(name, forms);
    const text = JSON.stringify(now);
    return forms.some(
      (data) =>
        JSON.stringify(
          read(opened(type, Object.assign({}, envelope, { version: type.version, data, erased: true }))),
        ) !== text,
    );
  } catch {
    return true;
  }
}

/** A row with its trace. */
export interface TracedRow {
  readonly value: unknown;
  readonly trace: Trace;
}

/**
 * The row after one more event. While every event gives the same row whether or not it is erased, no erasure can change
 * the row. So a total that everybody adds to is never folded again.
 */
export function evolveTraced(
  projection: Projection,
  { value: before, trace }: TracedRow,
  heard: Heard,
  key: string,
): TracedRow {
  const evolve = (event: Envelope): unknown => evolveRow(projection, before, event, key);
  const value = evolve(openFor(projection, heard.envelope));
  const personal = trace.personal || changesWhenErased(projection, heard, value, evolve) || undefined;
  const source = sourceName(heard.envelope);
  // Another app's events may come out of their log's order.
  const logs = { ...trace.logs, [source]: Math.max(heard.envelope.sequence, trace.logs[source] ?? 0) };
  return { value, trace: { logs, personal, lists: trace.lists } };
}

export function sourceName({ stream, key }: LogId): string {
  return `${stream}#${key}`;
}

export function logOfSource(name: string): LogId {
  const end = name.indexOf('#');
  return { stream: name.slice(0, end), key: name.slice(end + 1) };
}

export function traceIn(item: Pick<Item, 'body'> | undefined): Trace {
  return item?.body === undefined ? { logs: {} } : JSON.parse(item.body);
}

export function isLong({ logs }: Trace): boolean {
  return JSON.stringify(logs).length > SOURCES_IN_ROW;
}

/** Moves the sources out of the row's item. The write belongs in the row's transaction. */
export async function spill(
  ports: Ports,
  row: ItemKey,
  trace: Trace,
): Promise<{ trace: Trace; write: Write }> {
  const lists = (trace.lists ?? 0) + 1;
  const write = await putRecord(ports, sourcesKey(row, lists), trace.logs);
  return { trace: { ...trace, logs: {}, lists }, write };
}

/** Every log that the row was made from, with the sequence of its last event that the row includes. */
export async function readSources(ports: Ports, row: ItemKey, trace: Trace): Promise<Map<string, number>> {
  const [first, last] = [sourcesKey(row, 1), sourcesKey(row, trace.lists ?? 0)];
  const lists = trace.lists ? await recordsIn<Sources>(ports, first.pk, { from: first.sk, to: last.sk }) : [];
  const sources = new Map<string, number>();
  for (const list of [...lists.map(({ value }) => value), trace.logs])
    for (const [name, sequence] of Object.entries(list))
      sources.set(name, Math.max(sequence, sources.get(name) ?? 0));
  return sources;
}

/**
 * An erasure deletes a row whose key was personal. If the row's revisions then started at 1 again, a stale writer could
 * match one, so they start at a random number.
 */
export function withFirstRevision(ports: Ports, write: Write): Write {
  if (!('put' in write) || write.expect !== 0) return write;
  return { ...write, put: { ...write.put, revision: 1 + Math.floor(ports.random() * 2 ** 40) } };
}
