import type { Envelope } from '../../model/messages.ts';
import type { Wakeup } from '../ports/ports.ts';
import type { LogId } from '../store/keys.ts';

/** An event as a commit holds it. Its place and time come from the commit. */
export interface Entry {
  readonly type: string;
  readonly version: number;
  readonly data: unknown;
  readonly source: string;
  /** An id that the caller supplied. Without one, the id is made from the entry's place. */
  readonly id?: string;
  /** Left out where a chain starts: it is then the entry's own id. */
  readonly correlationId?: string;
  readonly causationId?: string;
  /** The length of the causal chain before it. */
  readonly hops: number;
  /** A workflow's command, or something that one caused. Each subscriber's `hearsQuiet` says whether it gets it. */
  readonly quiet?: boolean;
  /** With `quiet`: the subscribers for which the workflow said otherwise, by id. */
  readonly heardBy?: Readonly<Record<string, boolean>>;
  /** A workflow waits for its type: in the run with the message's own key, or in any run. */
  readonly waitedFor?: 'own-key' | 'any-key';
  /** With `waitedFor`: when its sender stored it, or when it was due, where the commit's time may be later. */
  readonly sentAt?: number;
  /** History from another store, where it has had its effects: it reaches views and replays, and nothing else. */
  readonly imported?: boolean;
  /** On a copy in another log: the stream and key that readers see. */
  readonly origin?: LogId;
  /** On the first event of a decision: the command that was decided. */
  readonly command?: Pick<Envelope, 'type' | 'version' | 'data'>;
}

/** A command, or an event for another log, that waits in its sender's commit until its subscriber takes it. */
export interface OutboxMessage extends Entry {
  readonly kind: 'event' | 'command';
  readonly to: string;
  /** The log that it is about. A command for a processor has only the key, and its stream is empty. */
  readonly target: LogId;
  /** Epoch milliseconds. */
  readonly notBefore?: number;
  /** The delay that gave `notBefore`, if its sender named no time. It is not stored. */
  readonly delayMs?: number;
  /** Its place among the messages of its delay queue that are due at the same time. What 0.1.0 delayed is in no queue. */
  readonly rank?: number;
  readonly onRefusal?: OutboxMessage;
  readonly expectedVersion?: number;
  /** Someone waits for the answer, so a refusal is an answer too. */
  readonly awaited?: boolean;
  /** Sent once the answer is stored. */
  readonly replyTo?: Wakeup;
}

/** What a commit holds beside progress. */
export interface Content {
  readonly events: readonly Entry[];
  readonly sends: readonly OutboxMessage[];
}

// A write unit is 1 KB, so the fields of every entry are stored by position and only the rare ones by name.
type Packed = [string, unknown, string, number, string | 0, string | 0, Partial<OutboxMessage>?];

export function encodeContent({ events, sends }: Content): string {
  return JSON.stringify(sends.length ? [events.map(pack), sends.map(pack)] : [events.map(pack)]);
}

export function decodeContent(text: string | undefined): Content {
  const [events = [], sends = []]: Packed[][] = text === undefined ? [] : JSON.parse(text);
  return { events: events.map(unpack), sends: sends.map(unpack) as OutboxMessage[] };
}

function pack({ type, data, source, hops, causationId, correlationId, version, ...others }: Entry): Packed {
  const correlation = correlationId === causationId ? 0 : (correlationId ?? 0);
  const packed: Packed = [type, data, source, hops, causationId ?? 0, correlation];
  const rare = version === 1 ? others : { ...others, version };
  if (Object.values(rare).some((value) => value !== undefined)) packed.push(rare);
  return packed;
}

function unpack([type, data, source, hops, causation, correlation, rare]: Packed): Entry {
  const causationId = causation || undefined;
  return {
    type,
    data,
    source,
    hops,
    causationId,
    correlationId: correlation || causationId,
    version: 1,
    ...rare,
  };
}

/** The event that a send becomes in its target's log. */
export function entryOf(send: OutboxMessage): Entry {
  const { kind, to, target, notBefore, delayMs, rank, awaited, replyTo, ...entry } = send;
  return entry;
}

/** False if a workflow's command caused the entry, and the workflow keeps it from this subscriber. */
export function hears(
  { id, hearsQuiet }: { readonly id: string; readonly hearsQuiet: boolean },
  { quiet, heardBy }: Pick<Entry, 'quiet' | 'heardBy'>,
): boolean {
  return !quiet || (heardBy?.[id] ?? hearsQuiet);
}

/** About how many bytes the entries take in a commit. */
export function bytesOf(entries: readonly Entry[]): number {
  return entries.length && Buffer.byteLength(JSON.stringify(entries));
}
