import { type Claim, type Claimed, claimKey } from '../../core/publish/index.ts';
import type { Plan, Runtime } from '../../core/runtime/index.ts';
import { readRecords } from '../../core/store/index.ts';
import {
  copyClaim,
  follows,
  leaseTableOf,
  pageOf,
  planOf,
  SUBSCRIPTIONS,
  type Subscription,
  subscriberIdOf,
  topicOfStream,
} from '../../features/topics/index.ts';
import { handlingStatus } from './handling.ts';
import type { StoredMessage } from './locate.ts';
import type { Handling } from './types.ts';

/** A flow shows this many subscriptions at most, the first by name. */
const SUBSCRIPTIONS_SEEN = 100;

/** How far the subscriptions of an event's topics have got with the event. `more` means that some were left out. */
export async function deliveriesTo(
  runtime: Runtime,
  plan: Plan,
  event: StoredMessage,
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

/** The event's copy in each of its topics. */
async function copiesOf(runtime: Runtime, { nodes }: Plan, event: StoredMessage): Promise<StoredMessage[]> {
  const { envelope, entry, commit, position } = event;
  const claims: Pick<Claim, 'scope' | 'id'>[] = nodes
    .filter(({ kind, on }) => kind === 'topic' && on.includes(entry.type))
    .map(({ name = '' }) => copyClaim(name, envelope.id));
  if (entry.id !== undefined) claims.push({ scope: 'event', id: entry.id });
  const claimed = await readRecords<Claimed>(runtime, claims.map(claimKey));
  const places = [{ ...commit.log, sequence: position }, ...claimed.flatMap(({ value }) => value.places)];
  return [...new Map(places.map((place) => [place.stream, place])).values()]
    .filter(({ stream }) => topicOfStream(stream) !== undefined)
    .map(({ sequence, ...log }) => ({ ...event, commit: { ...commit, log }, position: sequence }));
}

async function deliveryOf(
  runtime: Runtime,
  subscription: Subscription,
  copy: StoredMessage,
): Promise<Handling | undefined> {
  const { name, url, paused, createdAt } = subscription;
  const id = { ...copy.commit.log, subscriber: subscriberIdOf(name) };
  if (!follows(subscription, id)) return undefined;
  const { status, cursor } = await handlingStatus(runtime, planOf(runtime, id), copy);
  const { leasedUpTo, open } = leaseTableOf(cursor);
  const handling = { subscriber: name, ...status, effects: [] };
  const acknowledged =
    copy.position <= leasedUpTo && !open.some(({ position }) => position === copy.position);
  if (acknowledged && status.state !== 'discarded') {
    // A subscription that was created after the event is past it, but may never have received it.
    return createdAt > copy.commit.time
      ? undefined
      : { subscriber: name, state: 'done', corrected: status.corrected, effects: [] };
  }
  if (status.incident || status.state === 'discarded') return handling;
  if (paused) return { ...handling, state: 'paused' };
  return url ? handling : { subscriber: name, state: 'offered', effects: [] };
}
