import { type Cursor, isDiscarded } from '../../../core/delivery/index.ts';
import type { CursorId } from '../../../core/log/index.ts';
import { failureOf, limits, sum } from '../../../core/ports/index.ts';
import type { Runtime } from '../../../core/runtime/index.ts';
import { newPage, type OpenPage, partitions, poll } from '../../../core/store/index.ts';
import type { ApiContext } from '../../../http/route.ts';
import { BatonError } from '../../../model/errors.ts';
import type { Envelope } from '../../../model/messages.ts';
import { type Types, upcastInTopic } from '../reading/upcast.ts';
import { SUBSCRIPTIONS, type Subscription } from '../stored.ts';
import { assertNoneExpired } from '../subscriptions/expired.ts';
import { cursorsOf, loadTopicCursor, readSubscription } from '../subscriptions/subscription.ts';
import { endOf } from '../topic.ts';
import { deliveryReader, editLeases } from './edit-leases.ts';
import { available, exhausted, type Lease, takeBack } from './lease-table.ts';
import { leaseId, receiptsByCursor, receiptsOf } from './receipts.ts';

export interface Pulled {
  readonly receipt: string;
  readonly event: Envelope;
  /** The first attempt is 1. */
  readonly attempt: number;
  /** How long the lease lasts. */
  readonly ackSeconds: number;
}

async function readPullSubscription(runtime: Runtime, name: string): Promise<Subscription> {
  const subscription = await readSubscription(runtime, name);
  if (!subscription.url) return subscription;
  throw new BatonError('not-pull', `${name} pushes to a webhook, and cannot be pulled`, { status: 409 });
}

/** Leases up to `limit` events, and waits up to `wait` seconds for the first. */
export async function pull(
  context: ApiContext,
  name: string,
  { limit, wait, signal }: { limit: number; wait: number; signal?: AbortSignal },
): Promise<Pulled[]> {
  const { runtime } = context;
  const watched = cursorsOf(await readPullSubscription(runtime, name)).flatMap((id) => [
    partitions.log(id),
    partitions.progress(id.subscriber, id),
  ]);
  const pulled = await poll(
    runtime,
    [SUBSCRIPTIONS, ...watched],
    Math.min(wait, limits.waitSeconds),
    async () => {
      if (signal?.aborted) return [];
      const subscription = await readPullSubscription(runtime, name);
      const taken = subscription.paused ? [] : await takeFromCursors(context, subscription, limit);
      return taken.length > 0 ? taken : undefined;
    },
  );
  return pulled ?? [];
}

async function takeFromCursors(
  context: ApiContext,
  subscription: Subscription,
  limit: number,
): Promise<Pulled[]> {
  const { runtime } = context;
  const look = async (id: CursorId): Promise<[Cursor, number]> =>
    Promise.all([loadTopicCursor(runtime, id), endOf(runtime, id)]);
  const looked = await Promise.all(cursorsOf(subscription).map(look));
  assertNoneExpired(looked.map(([cursor]) => cursor));
  const behind = looked.filter(
    ([{ progress }, end]) => progress.position < end && progress.deliveryState.state !== 'parked',
  );
  // A random start spreads competing consumers, and keeps a long backlog from starving the other topics.
  const first = Math.floor(runtime.random() * behind.length);
  let page = newPage<Pulled>(limit);
  for (const [cursor, end] of [...behind.slice(first), ...behind.slice(0, first)]) {
    if (page.isFull()) break;
    page = await take(context, subscription, cursor, end, page);
  }
  return page.items;
}

/** Leases events of one cursor, and returns the page with them added. */
async function take(
  { runtime, types }: ApiContext,
  subscription: Subscription,
  loaded: Cursor,
  end: number,
  page: OpenPage<Pulled>,
): Promise<OpenPage<Pulled>> {
  let taken = page;
  await editLeases(runtime, subscription, loaded, async (table, { id, progress }, now) => {
    taken = page.copy();
    const revision = progress.revision + 1;
    const { ackSeconds, ordered } = subscription;
    const due = Math.ceil(now + ackSeconds * 1000);
    const open = new Map(table.open.map((lease) => [lease.position, lease]));
    const read = deliveryReader(runtime, id, page.limit - page.items.length);
    const receiptAt = receiptsOf(id, revision);
    let { leasedUpTo } = table;
    for (const position of available(table, subscription, end, now)) {
      if (taken.isFull()) break;
      const delivery = await read(position);
      const attempts = open.get(position)?.attempts ?? 0;
      const opened = isDiscarded(delivery) ? undefined : tryUpcast(types, delivery.envelope);
      // In an ordered subscription, only the first event of a batch can fail.
      if (opened && 'refusal' in opened && ordered && taken.items.length > page.items.length) break;
      leasedUpTo = Math.max(leasedUpTo, position);
      if (!opened) open.delete(position);
      else if ('refusal' in opened) {
        open.set(position, { position, state: 'failed', due: now, attempts, revision, ...opened });
        if (ordered) break;
      } else {
        open.set(position, { position, state: 'leased', due, attempts, revision });
        taken.add({ receipt: receiptAt(position), event: opened.event, attempt: attempts + 1, ackSeconds });
      }
    }
    return { leasedUpTo, open: [...open.values()] };
  });
  return taken;
}

/** An upcaster that throws fails the attempt as a consumer would, so that its event becomes an incident. */
function tryUpcast(types: Types, envelope: Envelope): { event: Envelope } | { refusal: string } {
  try {
    return { event: upcastInTopic(types, envelope) };
  } catch (error) {
    return { refusal: `It could not be upcast: ${failureOf(error).message.slice(0, 200)}` };
  }
}

/**
 * Ends the leases that the receipts name, and returns how many it accepted. `nack` uses an attempt, and `release` does
 * not. A late `ack` is accepted until the event is pulled again or has used up its attempts.
 */
export async function settle(
  runtime: Runtime,
  name: string,
  receipts: readonly string[],
  action: 'ack' | 'nack' | 'release',
  reason = '',
): Promise<{ accepted: number }> {
  const subscription = await readPullSubscription(runtime, name);
  const refusal = action === 'nack' ? reason.slice(0, 100) : undefined;
  const counts = receiptsByCursor(subscription, receipts).map(async ({ id, leaseIds }) => {
    let named = new Set<Lease>();
    await editLeases(runtime, subscription, await loadTopicCursor(runtime, id), (table, _, now) => {
      const spent = new Set(exhausted(table.open, subscription));
      const canEnd = (lease: Lease): boolean =>
        action === 'ack' ? !spent.has(lease) : lease.state === 'leased';
      named = new Set(table.open.filter((lease) => leaseIds.has(leaseId(lease)) && canEnd(lease)));
      if (action === 'ack') return { ...table, open: table.open.filter((lease) => !named.has(lease)) };
      return { ...table, open: takeBack(table.open, subscription, { named, refusal, now }) };
    });
    return named.size;
  });
  return { accepted: sum(await Promise.all(counts)) };
}
