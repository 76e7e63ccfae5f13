import type { Caller } from '../../model/auth.ts';
import type { Envelope } from '../../model/messages.ts';
import { distinct } from '../ports/distinct.ts';
import type { Wakeup } from '../ports/ports.ts';
import { digest, type LogId } from '../store/keys.ts';
import { jsonBytes } from '../store/page.ts';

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
  /** Set on a workflow's command and on what it causes. Only subscribers with `hearsQuiet` get such an entry. */
  readonly quiet?: boolean;
  /** With `quiet`: the workflow's exceptions to `hearsQuiet`, by subscriber id. */
  readonly heardBy?: Readonly<Record<string, boolean>>;
  /** A workflow waits for its type: in the run with the message's own key, or in any run. */
  readonly waitedFor?: 'own-key' | 'any-key';
  /** With `waitedFor`: when the message was stored or due. It is set only if the commit's time may be later. */
  readonly sentAt?: number;
  /** `sentAt` is the clock of this commit's writer, which was behind the log's time. The message waited nowhere else. */
  readonly clockBehind?: boolean;
  /** Imported history, whose side effects have already happened. Only views and replays get it. */
  readonly imported?: boolean;
  /** On a copy in another log: the stream and key that readers see. */
  readonly origin?: LogId;
  /** On a copy in a feed, or of another app's event: the time of the original, which readers see. */
  readonly occurredAt?: number;
  /** With `occurredAt`: the original's sequence, which orders the events of one millisecond. */
  readonly ownerSequence?: number;
  /** On a copy of another app's event: the sequence after which its sorted part of the log begins. Default: 0. */
  readonly sortedAfter?: number;
  /** On a copy of another app's event: it was appended behind an event that is newer in the owner. */
  readonly late?: boolean;
  /** On the first event of a decision: the command that was decided. */
  readonly command?: Pick<Envelope, 'type' | 'version' | 'data' | 'caller'> & Pick<Entry, 'erasedFor'>;
  /** On a command that came through `/me`: who sent it. What the command causes does not inherit it. */
  readonly caller?: Caller;
  /**
   * On a message of a type with `personal`: a short hash of its subjects. It is used only to notice that a log gets a
   * new subject.
   */
  readonly about?: string;
  /** The digests of the subjects that have been erased from its data. */
  readonly erasedFor?: readonly string[];
}

/** A command, or an event for another log, that waits in its sender's commit until its subscriber takes it. */
export interface OutboxMessage extends Entry {
  readonly kind: 'event' | 'command';
  readonly to: string;
  /** The log that the message concerns. A command for a processor has a key and an empty stream. */
  readonly target: LogId;
  /** Epoch milliseconds. */
  readonly notBefore?: number;
  /** The delay that gave `notBefore`, if its sender named no time. It is not stored. */
  readonly delayMs?: number;
  /**
   * Orders the messages of a delay queue that are due at the same time. Messages that 0.1.0 delayed have no rank and
   * are in no queue.
   */
  readonly rank?: number;
  readonly onRefusal?: OutboxMessage;
  readonly expectedVersion?: number;
  /** The sender waits for the reply, so a refusal is stored as the reply. */
  readonly awaited?: boolean;
  /** It was stored together with its reply, so its receiver needs no wake-up. */
  readonly answered?: boolean;
  /** Sent once the answer is stored. */
  readonly replyTo?: Wakeup;
}

/** What a commit holds beside progress. */
export interface Content {
  readonly events: readonly Entry[];
  readonly sends: readonly OutboxMessage[];
}

/** One `about` for several messages. */
export function aboutAll(abouts: readonly (string | undefined)[]): string | undefined {
  const [first, ...others] = distinct(abouts.filter((about) => about !== undefined)).sort();
  return first === undefined || others.length === 0 ? first : aboutOf([first, ...others]);
}

export function aboutOf(subjects: readonly string[]): string {
  return digest('about', ...subjects).slice(0, 12);
}

// DynamoDB bills writes by the kilobyte, so common fields are stored by position and only rare ones by name.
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

/** The event that an outbox message becomes in its target's log. */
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

/** A copy's place in the log of its original. */
export type OwnersPlace = Pick<Entry, 'occurredAt' | 'ownerSequence'>;

/** Compares copies from one log of another app. Time comes first, because a restored owner uses its sequences again. */
export function byOwnersOrder(a: OwnersPlace, b: OwnersPlace): number {
  return (a.occurredAt ?? 0) - (b.occurredAt ?? 0) || (a.ownerSequence ?? 0) - (b.ownerSequence ?? 0);
}

/** About how many bytes the entries take in a commit. */
export function bytesOf(entries: readonly Entry[]): number {
  return entries.length && jsonBytes(entries);
}
