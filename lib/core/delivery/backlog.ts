import { type Commit, commitOf, contentOf, slotOf } from '../log/commit.ts';
import { type Entry, hears, type Send } from '../log/entries.ts';
import { eventEnvelope, sendEnvelope } from '../log/envelope.ts';
import type { Standing } from '../log/progress.ts';
import { commitAt, commitsAfter, commitsFrom } from '../log/read.ts';
import type { Ports } from '../ports/ports.ts';
import type { SubscriberPlan } from '../runtime/plan.ts';
import { hadStarted, type Registration } from '../runtime/registry.ts';
import { partitions } from '../store/keys.ts';
import { readCorrections } from './corrections.ts';
import type { Delivery, Lane } from './cursor.ts';

/** A backlog of any length is held in memory only this much at a time. */
const BUFFER = { messages: 1000, bytes: 1_000_000, commits: 2000 };

export interface BacklogOptions {
  readonly since: Registration['since'];
  /** The lane goes over events that were handled before, so any of them may have a correction. */
  readonly revisits?: boolean;
}

export function listensTo(
  subscriber: SubscriberPlan,
  entry: Pick<Entry, 'type' | 'quiet' | 'heardBy'>,
): boolean {
  return hears(subscriber, entry) && (subscriber.on.includes(entry.type) || subscriber.on.includes('*'));
}

/** Reads one more stretch of the log into `lane.pending`. It may hold nothing for this subscriber. */
export async function readMore(ports: Ports, lane: Lane, options: BacklogOptions): Promise<void> {
  if (isOldNews(lane)) {
    lane.exhausted = true;
    return;
  }
  const { progress } = lane;
  if (progress.standing.corrected || progress.until !== undefined || options.revisits)
    await loadCorrections(ports, lane);
  lane.source ??= (await namedCommit(ports, lane))?.values();
  lane.source ??= backlogOf(ports, lane);
  const end = progress.until ?? Infinity;
  const most = hasFailed(progress.standing) ? 1 : BUFFER.messages;
  let bytes = 0;
  for (let read = 0; read < BUFFER.commits && bytes < BUFFER.bytes && lane.pending.length < most; read++) {
    const next = lane.scanned.position < end ? await lane.source.next() : undefined;
    if (!next || next.done) {
      lane.exhausted = true;
      return;
    }
    const commit = next.value;
    const last = lane.subscriber.input === 'sends' ? commit.sent : commit.sequence;
    if (last > lane.scanned.position) {
      for (const delivery of await deliveriesIn(ports, lane, commit, options)) {
        if (delivery.entry.imported) await loadCorrections(ports, lane);
        if (delivery.position <= end) lane.pending.push(corrected(lane, delivery));
      }
      bytes += commit.content.payload?.length ?? BUFFER.bytes;
    }
    lane.scanned = { position: Math.min(Math.max(last, lane.scanned.position), end), slot: commit.slot };
  }
}

/** Such a lane is likely to stop again soon, so it reads no further ahead than it must. */
function hasFailed({ attempts, repairs, resumed }: Standing): boolean {
  return Boolean(attempts || repairs || resumed);
}

async function* backlogOf(ports: Ports, { id, subscriber, progress }: Lane): AsyncGenerator<Commit> {
  const log = { stream: id.stream, key: id.key };
  if (subscriber.input === 'sends') return yield* commitsFrom(ports, log, progress.slot);
  const first = hasFailed(progress.standing) && (await commitAt(ports, log, progress.position + 1));
  if (!first) return yield* commitsAfter(ports, log, progress.position);
  yield first;
  yield* commitsFrom(ports, log, slotOf(first.sequence + 1));
}

async function loadCorrections(ports: Ports, lane: Lane): Promise<void> {
  if (lane.corrections) return;
  const { position, until } = lane.progress;
  const corrections = await readCorrections(ports, lane.id, position + 1, until);
  lane.corrections = new Map(corrections.map((correction) => [correction.position, correction]));
}

/** Reads until something is pending or the log ends. */
export async function nextDelivery(
  ports: Ports,
  lane: Lane,
  options: BacklogOptions,
): Promise<Delivery | undefined> {
  while (lane.pending.length === 0 && !lane.exhausted) await readMore(ports, lane, options);
  return lane.pending[0];
}

/**
 * The commit that the lane's one wake-up names, if the lane stands right before it. Later commits bring their own
 * wake-ups, and unlike queries, such reads share a call with those of the other lanes in the batch.
 */
async function namedCommit({ store }: Ports, { id, wakes, progress }: Lane): Promise<Commit[] | undefined> {
  const { commit, sequence = 0, sent = sequence - 1 } = wakes[0] ?? {};
  if (wakes.length !== 1 || !commit || sent !== progress.position || progress.standing.state)
    return undefined;
  const log = { stream: id.stream, key: id.key };
  const item = await store.get({ pk: partitions.log(log), sk: slotOf(sequence, commit) });
  return item && [commitOf(log, item)];
}

/** Every wake-up is about events that the lane has passed. Later ones bring their own. */
function isOldNews({ wakes, progress, source }: Lane): boolean {
  const passed = wakes.every(({ last }) => last !== undefined && last <= progress.position);
  return passed && wakes.length > 0 && !source && !progress.standing.state;
}

function deliveriesIn(
  ports: Ports,
  lane: Lane,
  commit: Commit,
  { since }: BacklogOptions,
): Promise<Delivery[]> {
  const { subscriber, scanned, progress } = lane;
  const takesAnyTime = subscriber.start === 'beginning' || progress.until !== undefined;
  return deliveriesOf(ports, commit, subscriber.input, (entry, position) => {
    if (position <= scanned.position) return false;
    if (subscriber.input === 'sends') return entry.to === subscriber.id;
    const started = takesAnyTime || (!entry.imported && hadStarted({ since }, entry.type, commit));
    return started && listensTo(subscriber, entry);
  });
}

/** The wanted events of a commit, or its wanted sends. */
export async function deliveriesOf(
  ports: Ports,
  commit: Commit,
  input: SubscriberPlan['input'],
  wanted: (entry: Delivery['entry'], position: number) => boolean,
): Promise<Delivery[]> {
  const entries = (await contentOf(ports, commit))[input];
  const before = input === 'sends' ? commit.sent - entries.length : commit.after;
  return entries.flatMap((entry, index) => {
    const position = before + index + 1;
    if (!wanted(entry, position)) return [];
    const envelope =
      input === 'sends' ? sendEnvelope(commit, entry as Send, index) : eventEnvelope(commit, entry, index);
    return { position, slot: commit.slot, entry, envelope };
  });
}

function corrected({ corrections }: Lane, delivery: Delivery): Delivery {
  const correction = corrections?.get(delivery.position);
  return correction
    ? { ...delivery, correction, envelope: { ...delivery.envelope, ...correction.replacement } }
    : delivery;
}

export function isDiscarded({ correction }: Delivery): boolean {
  return correction !== undefined && correction.replacement === undefined;
}
