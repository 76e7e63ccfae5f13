import { isDeepStrictEqual } from 'node:util';
import { type Cursor, outboxOf, progressLogOf } from '../../core/delivery/index.ts';
import { progressIn } from '../../core/log/index.ts';
import { distinct } from '../../core/ports/index.ts';
import type { Deployment, Registration, Runtime } from '../../core/runtime/index.ts';
import type { LogId, Stored } from '../../core/store/index.ts';
import { commitsSince, messagesIn, type StoredMessage } from './locate.ts';
import type { Handling } from './types.ts';

/** If a log holds no progress that points to an effect, this much of it is searched from the time of the cause. */
const SEARCH = { commits: 300, bytes: 3_000_000 };

/** The clocks of two functions may differ. */
const SKEW_MS = 100;

/** The state of one request that traces a flow. */
export interface Trace {
  /** Caches its reads. */
  readonly runtime: Runtime;
  readonly deployment: Deployment;
  /** The streams that each subscriber's events go to. */
  readonly outputs: ReadonlyMap<string, readonly string[]>;
  /** The ids of the messages that are already in the tree. */
  readonly placed: Set<string>;
  /** Messages found without a search: those in the correlation index, and the causes of the one that was asked for. */
  readonly known: readonly StoredMessage[];
  readonly startedAt: number;
  /** Every subscriber that was ever deployed. */
  readonly registered: readonly Stored<Registration>[];
  partial: boolean;
}

type Recipient = Pick<Cursor, 'subscriber' | 'id'>;

/** A subscriber's handling of a message, and the effects that were found for it. */
export interface Handled {
  readonly handling: Omit<Handling, 'effects'>;
  readonly found: readonly StoredMessage[];
}

/**
 * What a subscriber committed when it handled a message. Effects that the correlation index lists are not looked for
 * here.
 */
export async function effectsOf(
  trace: Trace,
  { subscriber, id }: Recipient,
  cause: StoredMessage,
  outputs: readonly string[] | undefined = trace.outputs.get(subscriber.id),
): Promise<StoredMessage[]> {
  const { runtime } = trace;
  const isEffect = ({ envelope }: StoredMessage): boolean =>
    envelope.causationId === cause.envelope.id &&
    (subscriber.input === 'sends' || envelope.source === subscriber.id);

  const progressLog = progressLogOf(subscriber, id);
  if (progressLog) {
    const { value: commit } = await commitsSince(
      runtime,
      progressLog,
      (candidate) => progressIn(candidate, subscriber.id).position >= cause.position,
    ).next();
    return (await messagesIn(runtime, commit)).filter(isEffect);
  }
  for (const log of outputs ? likelyLogs({ subscriber, id }, cause, outputs) : []) {
    const effects = await firstAfter(trace, log, cause, isEffect);
    if (effects.length > 0) return effects;
  }
  return [];
}

function likelyLogs(
  { subscriber, id }: Recipient,
  { envelope }: StoredMessage,
  streams: readonly string[],
): LogId[] {
  if (subscriber.input === 'events') return [subscriber.homes[id.stream] === 'log' ? id : outboxOf(id)];
  if (envelope.stream) return [envelope];
  return [...distinct(streams).map((stream) => ({ stream, key: envelope.key })), outboxOf(id)];
}

/** The event that an outbox message has become in its target's log. */
export async function arrivalOf(trace: Trace, message: StoredMessage): Promise<StoredMessage | undefined> {
  const { entry, envelope } = message;
  const isAlike = (other: StoredMessage): boolean =>
    other.entry.to === undefined &&
    other.entry.id === entry.id &&
    other.envelope.causationId === envelope.causationId &&
    other.entry.source === entry.source &&
    other.entry.type === entry.type &&
    !trace.placed.has(other.envelope.id);
  const alike = await firstAfter(trace, envelope, message, isAlike);
  // A correction may have changed the data on the way.
  return alike.find((other) => isDeepStrictEqual(other.entry.data, entry.data)) ?? alike[0];
}

/** Searches a log from the time of a message, and returns the matches of the first commit that has any. */
async function firstAfter(
  trace: Trace,
  { stream, key }: LogId,
  { envelope, commit: cause }: StoredMessage,
  matches: (message: StoredMessage) => boolean,
): Promise<StoredMessage[]> {
  // A delayed message has its effects after it is due, and another app's event after it has arrived.
  const since = Math.max(Date.parse(envelope.time), cause.time) - SKEW_MS;
  let [commits, bytes] = [0, 0];
  // The cache is bypassed, since a cached read may be older than the progress that shows that the effect exists.
  const { runtime: uncached } = trace.deployment;
  for await (const commit of commitsSince(uncached, { stream, key }, ({ time }) => time >= since)) {
    if (++commits > SEARCH.commits || bytes > SEARCH.bytes) {
      trace.partial = true;
      break;
    }
    const found = (await messagesIn(trace.runtime, commit)).filter(matches);
    if (found.length > 0) return found;
    bytes += commit.content.blob ? SEARCH.bytes / 10 : (commit.content.payload?.length ?? 0);
  }
  return [];
}
