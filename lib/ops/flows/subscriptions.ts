import { type Claim, type Claimed, claimKey } from '../../core/publish/index.ts';
import type { Plan, Runtime } from '../../core/runtime/index.ts';
import { readRecords } from '../../core/store/index.ts';
import {
  bookOf,
  copyClaim,
  follows,
  pageOf,
  planOf,
  SUBSCRIPTIONS,
  type Subscription,
  subscriberIdOf,
  topicOfStream,
} from '../../features/topics/index.ts';
import type { Located } from './locate.ts';
import type { Handling } from './types.ts';
import { verdictOn } from './verdict.ts';

/** A flow looks at this many subscriptions, by name. */
const SUBSCRIPTIONS_SEEN = 100;

/** How the subscriptions of an event's topics stand with it. `more` means that there are others. */
export async function deliveriesTo(
  runtime: Runtime,
  plan: Plan,
  event: Located,
): Promise<{ handlings: Handling[]; more: boolean }> {
  const copies = await copiesOf(runtime, plan, event);
  if (copies.length === 0) return { handlings: [], more: false };
  const { values, cursor } = await pageOf<Subscription>(runtime, SUBSCRIPTIONS, {
    limit: SUBSCRIPTIONS_SEEN,
  });
  const found = await Promise.all(
    values.flatMap((subscription) => copies.map((copy) => deliveryOf(runtime, subscription, copy))),
  );
  return { handlings: found.flatMap((handling) => handling ?? []), more: cursor !== null };
}

/** The event as it stands in each of its topics. */
async function copiesOf(runtime: Runtime, { nodes }: Plan, event: Located): Promise<Located[]> {
  const { envelope, entry, commit, position } = event;
  const claims: Pick<Claim, 'scope' | 'id'>[] = nodes
    .filter(({ kind, on }) => kind === 'topic' && on.includes(entry.type))
    .map(({ name = '' }) => copyClaim(name, envelope.id));
  if (entry.id !== undefined) claims.push({ scope: 'event', id: entry.id });
  const claimed = claims.length > 0 ? await readRecords<Claimed>(runtime, claims.map(claimKey)) : [];
  const places = [{ ...commit.log, sequence: position }, ...claimed.flatMap(({ value }) => value.places)];
  return [...new Map(places.map((place) => [place.stream, place])).values()]
    .filter(({ stream }) => topicOfStream(stream) !== undefined)
    .map(({ sequence, ...log }) => ({ ...event, commit: { ...commit, log }, position: sequence }));
}

async function deliveryOf(
  runtime: Runtime,
  subscription: Subscription,
  copy: Located,
): Promise<Handling | undefined> {
  const { name, url, paused, createdAt } = subscription;
  const id = { ...copy.commit.log, subscriber: subscriberIdOf(name) };
  if (!follows(subscription, id)) return undefined;
  const { verdict, cursor } = await verdictOn(runtime, planOf(runtime, id), copy);
  const { handedOut, open } = bookOf(cursor);
  const handling = { subscriber: name, ...verdict, effects: [] };
  const acknowledged = copy.position <= handedOut && !open.some(({ position }) => position === copy.position);
  if (acknowledged && verdict.state !== 'discarded') {
    // One that was made later has passed the event, and may never have had it.
    return createdAt > copy.commit.time
      ? undefined
      : { subscriber: name, state: 'done', corrected: verdict.corrected, effects: [] };
  }
  if (verdict.incident || verdict.state === 'discarded') return handling;
  if (paused) return { ...handling, state: 'paused' };
  return url ? handling : { subscriber: name, state: 'offered', effects: [] };
}
