import { isDeepStrictEqual } from 'node:util';
import { type Cursor, outboxOf, progressLogOf } from '../../core/delivery/index.ts';
import { progressIn } from '../../core/log/index.ts';
import { distinct } from '../../core/ports/index.ts';
import type { Deployment, Runtime } from '../../core/runtime/index.ts';
import type { LogId } from '../../core/store/index.ts';
import { commitsSince, type Located, messagesIn } from './locate.ts';
import type { Handling } from './types.ts';

/** Where no progress marks the place, a log is searched from the time of the cause for this long. */
const SEARCH = { commits: 300, bytes: 3_000_000 };

/** The clocks of two functions may differ. */
const SKEW_MS = 100;

/** One tracing of a flow. */
export interface Search {
  /** Reads each thing once. */
  readonly runtime: Runtime;
  readonly deployment: Deployment;
  /** The streams that each subscriber's events go to. */
  readonly outputs: ReadonlyMap<string, readonly string[]>;
  /** The ids of the messages that have their place in the tree. */
  readonly placed: Set<string>;
  partial: boolean;
}

/** How a subscriber stands with a message, and the effects that were found. */
export interface Handled {
  readonly handling: Omit<Handling, 'effects'>;
  readonly found: readonly Located[];
}

/** What a cursor committed when it passed a message. What left a trail is not looked for here. */
export async function effectsOf(search: Search, cursor: Cursor, cause: Located): Promise<Located[]> {
  const { runtime } = search;
  const { subscriber, id } = cursor;
  const isEffect = ({ envelope }: Located): boolean =>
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
  for (const log of likelyLogs(search, cursor, cause)) {
    const effects = await firstAfter(search, log, cause, isEffect);
    if (effects.length > 0) return effects;
  }
  return [];
}

function likelyLogs({ outputs }: Search, { subscriber, id }: Cursor, { envelope }: Located): LogId[] {
  const streams = outputs.get(subscriber.id);
  if (!streams) return [];
  if (subscriber.input === 'events') return [subscriber.homes[id.stream] === 'log' ? id : outboxOf(id)];
  if (envelope.stream) return [envelope];
  return [...distinct(streams).map((stream) => ({ stream, key: envelope.key })), outboxOf(id)];
}

/** The event that a send has become in its target's log. */
export async function arrivalOf(search: Search, send: Located): Promise<Located | undefined> {
  const { entry, envelope } = send;
  const alike = await firstAfter(
    search,
    envelope,
    send,
    (other) =>
      other.entry.to === undefined &&
      other.entry.id === entry.id &&
      other.envelope.causationId === envelope.causationId &&
      other.entry.source === entry.source &&
      other.entry.type === entry.type &&
      !search.placed.has(other.envelope.id),
  );
  // A correction may have changed the data on the way.
  return alike.find((other) => isDeepStrictEqual(other.entry.data, entry.data)) ?? alike[0];
}

/** The matches in the first commit after a message that has any. */
async function firstAfter(
  search: Search,
  { stream, key }: LogId,
  { envelope }: Located,
  matches: (message: Located) => boolean,
): Promise<Located[]> {
  const since = Date.parse(envelope.time) - SKEW_MS;
  let [commits, bytes] = [0, 0];
  // Read anew: what was read earlier may be older than the progress that says that the effect is there.
  for await (const commit of commitsSince(
    search.deployment.runtime,
    { stream, key },
    ({ time }) => time >= since,
  )) {
    if (++commits > SEARCH.commits || bytes > SEARCH.bytes) {
      search.partial = true;
      break;
    }
    const found = (await messagesIn(search.runtime, commit)).filter(matches);
    if (found.length > 0) return found;
    bytes += commit.content.blob ? SEARCH.bytes / 10 : (commit.content.payload?.length ?? 0);
  }
  return [];
}
