import type { Envelope } from '../../model/messages.ts';
import { rememberLast } from '../ports/remember-last.ts';
import type { LogId } from '../store/keys.ts';
import type { Commit } from './commit.ts';
import type { Entry, OutboxMessage } from './entries.ts';
import { slotOf } from './stored.ts';

/** Where a generated id points: at an event's sequence, or at the commit that holds an outbox message. */
export type Place = LogId & ({ readonly sequence: number } | { readonly slot: string });

// A generated id contains its entry's place, so finding the entry needs no index. The commit's token keeps the id
// unique across stores.
const GENERATED_ID = /^(evt|snd)_[a-z0-9]{12}_(\d{1,12})(?:-(\d{1,12})-\d+)?_([\w-]+)$/;

// Events are read in runs that share a log and often a time, and these two texts cost more than the rest of an envelope.
const base64url = rememberLast((text: string) => Buffer.from(text).toString('base64url'));
const isoTime = rememberLast((time: number) => new Date(time).toISOString());

function generatedId(kind: 'evt' | 'snd', { token, log }: Commit, place: string | number): string {
  return `${kind}_${token}_${place}_${base64url(`${log.stream}#${log.key}`)}`;
}

export function placeOfId(id: string): Place | undefined {
  const [, kind, sequence, number, name = ''] = GENERATED_ID.exec(id) ?? [];
  const [, stream, key] = /^([^#]+)#(.+)$/s.exec(Buffer.from(name, 'base64url').toString()) ?? [];
  if (!stream || !key) return undefined;
  if (kind === 'evt') return { stream, key, sequence: Number(sequence) };
  return { stream, key, slot: slotOf(Number(sequence), Number(number ?? 0)) };
}

export function eventId(commit: Commit, entry: Entry, index: number): string {
  return entry.id ?? generatedId('evt', commit, commit.after + index + 1);
}

export function eventEnvelope(commit: Commit, entry: Entry, index: number): Envelope {
  const id = eventId(commit, entry, index);
  return envelope(commit, entry, id, entry.origin ?? commit.log, commit.after + index + 1);
}

export function sendEnvelope(commit: Commit, send: OutboxMessage, index: number): Envelope {
  const id = send.id ?? generatedId('snd', commit, `${commit.after + 1}-${commit.number}-${index}`);
  return envelope(commit, send, id, send.target, 0, send.notBefore);
}

function envelope(
  commit: Commit,
  entry: Entry,
  id: string,
  log: LogId,
  sequence: number,
  notBefore = 0,
): Envelope {
  return {
    id,
    type: entry.type,
    version: entry.version,
    stream: log.stream,
    key: log.key,
    sequence,
    time: isoTime(entry.occurredAt ?? Math.max(commit.time, notBefore)),
    source: entry.source,
    correlationId: entry.correlationId ?? id,
    causationId: entry.causationId ?? null,
    data: entry.data,
    ...(entry.caller && { caller: entry.caller }),
    ...(entry.erasedFor && { erased: true }),
  };
}
