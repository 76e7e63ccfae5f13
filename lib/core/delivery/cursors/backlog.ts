import { type Commit, commitOf, contentOf } from '../../log/commit.ts';
import { type Entry, hears } from '../../log/entries.ts';
import { eventEnvelope, sendEnvelope } from '../../log/envelope.ts';
import type { DeliveryState, Parts } from '../../log/progress.ts';
import { cachedEventsOf, commitAt, commitsAfter, commitsFrom } from '../../log/read.ts';
import { slotOf } from '../../log/stored.ts';
import type { Ports } from '../../ports/ports.ts';
import type { SubscriberPlan } from '../../runtime/plan.ts';
import { isInTime, type Registration } from '../../runtime/registry.ts';
import { partitions } from '../../store/keys.ts';
import { jsonBytes } from '../../store/page.ts';
import { foldBurst } from './burst.ts';
import { correctionsAhead } from './corrections.ts';
import { type Cursor, type Delivery, outboxMessageOf } from './cursor.ts';
import { mayMerge, merged, partsAfter } from './merging.ts';

/** At most this much of a backlog is held in memory at a time. */
const BUFFER = { messages: 1000, bytes: 1_000_000, commits: 2000 };

const SHORT_PAGE = 10;

export interface BacklogOptions {
  readonly since: Registration['since'];
  /** The cursor goes over events that were handled before, so any of them may have a correction. */
  readonly revisits?: boolean;
  /** Reads until this many messages are pending, in place of the usual limit. */
  readonly atLeast?: number;
  /** The cursor may have to wait after any message, so what it reads ahead is likely to be read again. */
  readonly singly?: boolean;
}

export function listensTo(
  subscriber: SubscriberPlan,
  entry: Pick<Entry, 'type' | 'quiet' | 'heardBy'>,
): boolean {
  return hears(subscriber, entry) && (subscriber.on.includes(entry.type) || subscriber.on.includes('*'));
}

/** Reads one more stretch of the log into `cursor.pending`. It may hold nothing for this subscriber. */
export async function readMore(ports: Ports, cursor: Cursor, options: BacklogOptions): Promise<void> {
  if (hasOnlyStaleWakes(cursor)) {
    cursor.exhausted = true;
    return;
  }
  if (cursor.scanned.parts) return readMerged(ports, cursor, cursor.scanned.parts, options);
  const { position } = cursor.scanned;
  const isAtRest = cursor.pending.length === 0;
  await readStretch(ports, cursor, options);
  const parts = isAtRest && mayBeUnsorted(cursor, position) && (await partsAfter(ports, cursor, position));
  if (parts) {
    cursor.pending.length = 0;
    cursor.exhausted = false;
    return readMerged(ports, cursor, parts, options);
  }
  while (!cursor.exhausted && cursor.scanned.position < (cursor.progress.burstEnd ?? 0))
    await readStretch(ports, cursor, { ...options, atLeast: cursor.pending.length + 1 });
  foldBurst(cursor);
}

/**
 * Whether the events that were read after this position may be out of the owner's order. It is false once the first
 * of them has been tried, because that message must stay first.
 */
function mayBeUnsorted(cursor: Cursor, position: number): boolean {
  const { deliveryState, until } = cursor.progress;
  if (!mayMerge(cursor) || hasFailed(deliveryState) || deliveryState.crashes) return false;
  const startsLongHistory = (position === 0 || until !== undefined) && !cursor.exhausted;
  return startsLongHistory || cursor.pending.some(({ entry }) => entry.late);
}

async function readMerged(
  ports: Ports,
  cursor: Cursor,
  parts: Parts,
  options: BacklogOptions,
): Promise<void> {
  await loadCorrections(ports, cursor);
  cursor.merging ??= merged(ports, cursor, parts, (commit, position) =>
    deliveriesIn(ports, { ...cursor, scanned: { position } }, commit, options),
  );
  for (let bytes = 0; bytes < BUFFER.bytes && cursor.pending.length < mostPending(cursor, options); ) {
    const { done, value } = await cursor.merging.next();
    if (done) return;
    cursor.scanned = value.scanned;
    if (value.delivery) cursor.pending.push(corrected(cursor, value.delivery));
    bytes += jsonBytes(value.delivery?.entry);
    if (value.scanned.parts) continue;
    cursor.merging = undefined;
    cursor.source = commitsAfter(
      ports,
      { stream: cursor.id.stream, key: cursor.id.key },
      value.scanned.position,
    );
    return;
  }
}

function mostPending({ progress }: Cursor, { atLeast, singly }: BacklogOptions): number {
  return atLeast ?? (singly || hasFailed(progress.deliveryState) ? 1 : BUFFER.messages);
}

async function readStretch(ports: Ports, cursor: Cursor, options: BacklogOptions): Promise<void> {
  const { progress } = cursor;
  cursor.readAt ??= ports.clock.now();
  if (
    progress.deliveryState.corrected ||
    (progress.until ?? progress.burstEnd) !== undefined ||
    options.revisits
  )
    await loadCorrections(ports, cursor);
  // One commit would not show a rebuild that the log has earlier events further on.
  if (!(options.revisits && mayMerge(cursor))) cursor.source ??= (await namedCommit(ports, cursor))?.values();
  cursor.source ??= backlogOf(ports, cursor, options.singly ? SHORT_PAGE : undefined);
  const end = progress.until ?? Infinity;
  const most = mostPending(cursor, options);
  let bytes = 0;
  for (let read = 0; read < BUFFER.commits && bytes < BUFFER.bytes && cursor.pending.length < most; read++) {
    const next = cursor.scanned.position < end ? await cursor.source.next() : undefined;
    if (!next || next.done) {
      cursor.exhausted = true;
      return;
    }
    const commit = next.value;
    const last = cursor.subscriber.input === 'sends' ? commit.sent : commit.sequence;
    if (last > cursor.scanned.position) {
      for (const delivery of await deliveriesIn(ports, cursor, commit, options, end)) {
        if (delivery.entry.imported) await loadCorrections(ports, cursor);
        cursor.pending.push(corrected(cursor, delivery));
      }
      bytes += commit.content.payload?.length ?? BUFFER.bytes;
    }
    cursor.scanned = { position: Math.min(Math.max(last, cursor.scanned.position), end), slot: commit.slot };
  }
}

/** A cursor that has failed, or was told to wait, is likely to stop again soon, so it reads no further ahead than it must. */
export function hasFailed({ attempts, repairs, resumed, askedSeconds }: DeliveryState): boolean {
  return Boolean(attempts || repairs || resumed || askedSeconds);
}

async function* backlogOf(
  ports: Ports,
  { id, subscriber, progress }: Cursor,
  pageSize?: number,
): AsyncGenerator<Commit> {
  const log = { stream: id.stream, key: id.key };
  if (subscriber.input === 'sends') return yield* commitsFrom(ports, log, progress.slot, pageSize);
  const first = hasFailed(progress.deliveryState) && (await commitAt(ports, log, progress.position + 1));
  if (!first) return yield* commitsAfter(ports, log, progress.position, pageSize);
  yield first;
  yield* commitsFrom(ports, log, slotOf(first.sequence + 1), pageSize);
}

async function loadCorrections(ports: Ports, cursor: Cursor): Promise<void> {
  if (cursor.corrections) return;
  const corrections = await correctionsAhead(ports, cursor.id, cursor.progress);
  cursor.corrections = new Map(corrections.map((correction) => [correction.position, correction]));
}

/** Reads until something is pending or the log ends. */
export async function nextDelivery(
  ports: Ports,
  cursor: Cursor,
  options: BacklogOptions,
): Promise<Delivery | undefined> {
  while (cursor.pending.length === 0 && !cursor.exhausted) await readMore(ports, cursor, options);
  return cursor.pending[0];
}

/**
 * The commit that the cursor's only wake-up names, if it is the cursor's next. Reading it by key shares one call with
 * the other cursors of the batch, which a query cannot. Later commits bring their own wake-ups.
 */
async function namedCommit(
  { store }: Ports,
  { id, subscriber, wakes, progress, first }: Cursor,
): Promise<Commit[] | undefined> {
  // Where a burst ends depends on the later commits.
  if (subscriber.debounce) return undefined;
  const { commit, sequence = 0, sent = sequence - 1 } = wakes[0] ?? {};
  if (wakes.length !== 1 || !commit || sent !== progress.position || progress.deliveryState.state)
    return undefined;
  if (first) return [first];
  const log = { stream: id.stream, key: id.key };
  const item = await store.get({ pk: partitions.log(log), sk: slotOf(sequence, commit) });
  return item && [commitOf(log, item)];
}

/** Whether the cursor has passed all that its wake-ups announce. Later events bring their own wake-ups. */
export function hasOnlyStaleWakes({ wakes, progress, source }: Cursor): boolean {
  const passed = wakes.every(({ last }) => last !== undefined && last <= progress.position);
  return passed && wakes.length > 0 && !source && !progress.parts && !progress.deliveryState.state;
}

async function deliveriesIn(
  ports: Ports,
  cursor: Cursor,
  commit: Commit,
  { since }: BacklogOptions,
  end = Infinity,
): Promise<Delivery[]> {
  const { id, subscriber, scanned, progress } = cursor;
  const takesAnyTime = subscriber.start === 'beginning' || progress.until !== undefined;
  // Each event that was set aside has a cursor of its own, and all of them may come from one commit.
  const readsOneOfMany =
    subscriber.input === 'events' &&
    end === scanned.position + 1 &&
    commit.sequence - commit.after > SHORT_PAGE;
  const entries = readsOneOfMany
    ? await cachedEventsOf(ports, commit)
    : (await contentOf(ports, commit))[subscriber.input];
  return deliveriesAmong(entries, commit, subscriber.input, (entry, position) => {
    if (position <= scanned.position || position > end) return false;
    if (subscriber.input === 'sends') return entry.to === subscriber.id;
    if (progress.since !== undefined && (entry.occurredAt ?? commit.time) < progress.since) return false;
    const started = takesAnyTime || isInTime({ since }, entry, commit);
    // The worker opens an incident for a type that is still registered, and that its code no longer has.
    const isRegistered = Object.hasOwn(since, entry.type) && Object.hasOwn(subscriber.homes, id.stream);
    return started && (listensTo(subscriber, entry) || (isRegistered && hears(subscriber, entry)));
  });
}

type Wanted = (entry: Delivery['entry'], position: number) => boolean;

/** The wanted events of a commit, or its wanted outbox messages. */
export async function deliveriesOf(
  ports: Ports,
  commit: Commit,
  input: SubscriberPlan['input'],
  wanted: Wanted,
): Promise<Delivery[]> {
  return deliveriesAmong((await contentOf(ports, commit))[input], commit, input, wanted);
}

function deliveriesAmong(
  entries: readonly Delivery['entry'][],
  commit: Commit,
  input: SubscriberPlan['input'],
  wanted: Wanted,
): Delivery[] {
  const before = input === 'sends' ? commit.sent - entries.length : commit.after;
  const deliveries: Delivery[] = [];
  for (const [index, entry] of entries.entries()) {
    const position = before + index + 1;
    if (!wanted(entry, position)) continue;
    const envelope =
      input === 'sends'
        ? sendEnvelope(commit, outboxMessageOf(entry), index)
        : eventEnvelope(commit, entry, index);
    deliveries.push({ position, slot: commit.slot, entry, envelope });
  }
  return deliveries;
}

function corrected({ corrections }: Cursor, delivery: Delivery): Delivery {
  const correction = corrections?.get(delivery.position);
  return correction
    ? { ...delivery, correction, envelope: { ...delivery.envelope, ...correction.replacement } }
    : delivery;
}
