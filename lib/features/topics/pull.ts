import { type Cursor, isDiscarded } from '../../core/delivery/index.ts';
import type { CursorId } from '../../core/log/index.ts';
import { failureOf } from '../../core/ports/index.ts';
import type { Runtime } from '../../core/runtime/index.ts';
import { newPage, type OpenPage, partitions, poll } from '../../core/store/index.ts';
import { BatonError } from '../../model/errors.ts';
import type { Envelope } from '../../model/messages.ts';
import { available, exhausted, type Handout, isNamed, type Leases, takeBack } from './book.ts';
import { deliveryReader, editBook } from './leases.ts';
import { receiptsByCursor, receiptsOf } from './receipts.ts';
import {
  cursorsOf,
  loadTopicCursor,
  readSubscription,
  SUBSCRIPTIONS,
  type Subscription,
} from './subscription.ts';
import { endOf } from './topic.ts';
import { type Types, upcastInTopic } from './upcast.ts';

export interface Pulled {
  readonly receipt: string;
  readonly event: Envelope;
  /** From 1. */
  readonly attempt: number;
  /** How long the lease lasts. */
  readonly ackSeconds: number;
}

async function readPulled(runtime: Runtime, name: string): Promise<Subscription> {
  const subscription = await readSubscription(runtime, name);
  if (!subscription.url) return subscription;
  throw new BatonError('not-pull', `${name} pushes to a webhook, and cannot be pulled`, { status: 409 });
}

/** Leases up to `limit` events, and waits up to `wait` seconds for the first. */
export async function pull(
  runtime: Runtime,
  name: string,
  { limit, wait, signal, types }: { limit: number; wait: number; signal?: AbortSignal; types: Types },
): Promise<Pulled[]> {
  const watched = cursorsOf(await readPulled(runtime, name)).flatMap((id) => [
    partitions.log(id),
    partitions.progress(id.subscriber, id),
  ]);
  const pulled = await poll(runtime, [SUBSCRIPTIONS, ...watched], wait, async () => {
    if (signal?.aborted) return [];
    const subscription = await readPulled(runtime, name);
    const taken = subscription.paused ? [] : await takeFromCursors(runtime, types, subscription, limit);
    return taken.length > 0 ? taken : undefined;
  });
  return pulled ?? [];
}

async function takeFromCursors(
  runtime: Runtime,
  types: Types,
  subscription: Subscription,
  limit: number,
): Promise<Pulled[]> {
  const look = async (id: CursorId): Promise<[Cursor, number]> =>
    Promise.all([loadTopicCursor(runtime, id), endOf(runtime, id)]);
  const behind = (await Promise.all(cursorsOf(subscription).map(look))).filter(
    ([{ progress }, end]) => progress.position < end && progress.deliveryState.state !== 'parked',
  );
  // Starting anywhere spreads competing consumers, and keeps a long backlog from starving the other topics.
  const first = Math.floor(runtime.random() * behind.length);
  let page = newPage<Pulled>(limit);
  for (const [cursor, end] of [...behind.slice(first), ...behind.slice(0, first)]) {
    if (page.isFull()) break;
    page = await take(runtime, types, subscription, cursor, end, page);
  }
  return page.items;
}

/** Leases events of one cursor, and returns the page with them added. */
async function take(
  runtime: Runtime,
  types: Types,
  subscription: Subscription,
  loaded: Cursor,
  end: number,
  page: OpenPage<Pulled>,
): Promise<OpenPage<Pulled>> {
  let taken = page;
  await editBook(runtime, subscription, loaded, async (book, { id, progress }, now) => {
    taken = page.copy();
    const lease = progress.revision + 1;
    const { ackSeconds, ordered } = subscription;
    const due = Math.ceil(now + ackSeconds * 1000);
    const open = new Map(book.open.map((handout) => [handout.position, handout]));
    const read = deliveryReader(runtime, id, page.limit - page.items.length);
    const receiptAt = receiptsOf(id, lease);
    let { handedOut } = book;
    for (const position of available(book, subscription, end, now)) {
      if (taken.isFull()) break;
      const delivery = await read(position);
      const attempts = open.get(position)?.attempts ?? 0;
      const opened = isDiscarded(delivery) ? undefined : openedFor(types, delivery.envelope);
      // In order, only the first event of a batch can fail.
      if (opened && 'refusal' in opened && ordered && taken.items.length > page.items.length) break;
      handedOut = Math.max(handedOut, position);
      if (!opened) {
        open.delete(position);
        continue;
      }
      if ('refusal' in opened) {
        open.set(position, { position, state: 'failed', due: now, attempts, lease, refusal: opened.refusal });
        if (ordered) break;
        continue;
      }
      open.set(position, { position, state: 'leased', due, attempts, lease });
      taken.add({ receipt: receiptAt(position), event: opened.event, attempt: attempts + 1, ackSeconds });
    }
    return { handedOut, open: [...open.values()] };
  });
  return taken;
}

/** An upcaster that throws fails the attempt as a consumer would, so that its event becomes an incident. */
function openedFor(types: Types, envelope: Envelope): { event: Envelope } | { refusal: string } {
  try {
    return { event: upcastInTopic(types, envelope) };
  } catch (error) {
    return { refusal: `It could not be upcast: ${failureOf(error).message.slice(0, 200)}` };
  }
}

/** A late one counts for as long as nobody has pulled the event again, and it is no incident. Returns how many counted. */
export function acknowledge(runtime: Runtime, name: string, receipts: readonly string[]): Promise<number> {
  return answer(runtime, name, receipts, (open, leases, { subscription }) => {
    const spent = new Set(exhausted(open, subscription));
    const rest = open.filter((handout) => spent.has(handout) || !isNamed(leases, handout));
    return { open: rest, counted: open.length - rest.length };
  });
}

/** With a `refusal` it is a failed attempt. Returns how many of the receipts were still leases. */
export function giveBack(
  runtime: Runtime,
  name: string,
  receipts: readonly string[],
  refusal?: string,
): Promise<number> {
  return answer(runtime, name, receipts, (open, leases, { subscription, now }) => ({
    open: takeBack(open, subscription, { leases, refusal, now }),
    counted: open.filter((handout) => handout.state === 'leased' && isNamed(leases, handout)).length,
  }));
}

type Answer = (
  open: readonly Handout[],
  leases: Leases,
  context: { subscription: Subscription; now: number },
) => { open: Handout[]; counted: number };

async function answer(
  runtime: Runtime,
  name: string,
  receipts: readonly string[],
  apply: Answer,
): Promise<number> {
  const subscription = await readPulled(runtime, name);
  const counts = receiptsByCursor(subscription, receipts).map(async ({ id, leases }) => {
    let count = 0;
    await editBook(runtime, subscription, await loadTopicCursor(runtime, id), (book, _, now) => {
      const { open, counted } = apply(book.open, leases, { subscription, now });
      count = counted;
      return { ...book, open };
    });
    return count;
  });
  return (await Promise.all(counts)).reduce((a, b) => a + b, 0);
}
