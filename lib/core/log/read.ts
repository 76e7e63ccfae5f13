import type { Envelope } from '../../model/messages.ts';
import { limits } from '../ports/limits.ts';
import type { Blobs, Ports, Range } from '../ports/ports.ts';
import { required } from '../ports/required.ts';
import { type LogId, partitions } from '../store/keys.ts';
import { fillPage, jsonBytes } from '../store/page.ts';
import { itemPagesIn } from '../store/ranges.ts';
import { type Commit, commitOf, contentOf } from './commit.ts';
import type { Entry } from './entries.ts';
import { eventEnvelope } from './envelope.ts';
import { slotOf } from './stored.ts';

/** An event with its entry and its commit. Its data is as stored, not upcast. */
export interface StoredEvent {
  readonly envelope: Envelope;
  readonly entry: Entry;
  readonly commit: Commit;
}

/** One page of commits, the newest first. */
export async function readBackwards(
  ports: Ports,
  log: LogId,
  range: Omit<Range, 'reverse'>,
): Promise<Commit[]> {
  const { items } = await ports.store.query(partitions.log(log), { reverse: true, ...range });
  return items.map((item) => commitOf(log, item));
}

export async function readHead(ports: Ports, log: LogId): Promise<Commit | undefined> {
  return (await readBackwards(ports, log, { limit: 1 }))[0];
}

/** The commit in one slot. Unlike a query, a read by key can share its call with others. */
export async function readCommit(
  { store }: Ports,
  { stream, key }: LogId,
  slot: string,
): Promise<Commit | undefined> {
  const log = { stream, key };
  const item = await store.get({ pk: partitions.log(log), sk: slot });
  return item && commitOf(log, item);
}

/** The last commit that starts at or before `sequence`: the one that holds it, if the log is that long. */
export async function commitAt(ports: Ports, log: LogId, sequence: number): Promise<Commit | undefined> {
  return (await readBackwards(ports, log, { to: slotOf(sequence + 1), limit: 1 }))[0];
}

export async function* commitsFrom(
  ports: Ports,
  log: LogId,
  slot: string | undefined,
  pageSize?: number,
  until?: number,
): AsyncGenerator<Commit> {
  const to = until === undefined ? undefined : slotOf(until + 1);
  for await (const items of itemPagesIn(ports, partitions.log(log), { from: slot, to, limit: pageSize })) {
    for (const item of items) yield commitOf(log, item);
  }
}

/** The commits from the one that holds the event after `sequence`. */
export async function* commitsAfter(
  ports: Ports,
  log: LogId,
  sequence: number,
  pageSize?: number,
  until?: number,
): AsyncGenerator<Commit> {
  const later = commitsFrom(ports, log, slotOf(sequence + 1), pageSize, until);
  const first = await later.next();
  const startsMidCommit = sequence > 0 && (first.done || first.value.after > sequence);
  if (startsMidCommit) {
    const straddling = await commitAt(ports, log, sequence);
    if (straddling && straddling.sequence > sequence) yield straddling;
  }
  if (first.done) return;
  yield first.value;
  yield* later;
}

/** With `until`, no commit is read that starts after that sequence. */
export async function* eventsAfter(
  ports: Ports,
  log: LogId,
  sequence: number,
  pageSize?: number,
  until?: number,
): AsyncGenerator<StoredEvent> {
  for await (const commit of commitsAfter(ports, log, sequence, pageSize, until)) {
    if (commit.sequence === commit.after) continue;
    const events = await eventsOf(ports, commit);
    for (let index = Math.max(sequence - commit.after, 0); index < events.length; index++) {
      const entry = required(events[index], 'an event of a commit');
      yield { envelope: eventEnvelope(commit, entry, index), entry, commit };
    }
  }
}

/** For each store, the events of the long commits that were most recently read in part. */
const longCommits = new WeakMap<Blobs, { readonly name: string; readonly events: readonly Entry[] }[]>();
const LONG_COMMITS_KEPT = 2;

/** Every page of a long commit needs the whole commit. */
async function eventsOf(ports: Ports, commit: Commit): Promise<readonly Entry[]> {
  return commit.content.blob && commit.sequence - commit.after > limits.pageSize
    ? cachedEventsOf(ports, commit)
    : (await contentOf(ports, commit)).events;
}

/** For a commit that is read many times, a small part at a time. An erasure raises the commit's revision. */
export async function cachedEventsOf(ports: Ports, commit: Commit): Promise<readonly Entry[]> {
  const name = [partitions.log(commit.log), commit.slot, commit.token, commit.content.revision].join('#');
  const events =
    longCommits.get(ports.blobs)?.find((entry) => entry.name === name)?.events ??
    (await contentOf(ports, commit)).events;
  const others = longCommits.get(ports.blobs)?.filter((entry) => entry.name !== name) ?? [];
  longCommits.set(ports.blobs, [{ name, events }, ...others].slice(0, LONG_COMMITS_KEPT));
  return events;
}

export async function readEvent(
  ports: Ports,
  log: LogId,
  sequence: number,
): Promise<StoredEvent | undefined> {
  const commit = await commitAt(ports, log, sequence);
  if (!commit) return undefined;
  const index = sequence - commit.after - 1;
  const entry = (await eventsOf(ports, commit))[index];
  return entry && { envelope: eventEnvelope(commit, entry, index), entry, commit };
}

/** Up to `limit` events, fewer if they are large. */
export async function readPage(
  ports: Ports,
  log: LogId,
  after: number,
  limit: number,
): Promise<{ events: StoredEvent[]; more: boolean }> {
  const events = eventsAfter(ports, log, after, Math.max(limit + 1, 20), after + limit + 1);
  const { items, next } = await fillPage(events, limit, ({ envelope }) => jsonBytes(envelope));
  return { events: items, more: next !== undefined };
}

/** The sequence of the last event before `time`, by bisection: times never go back within a log. */
export async function sequenceBefore(ports: Ports, log: LogId, time: number): Promise<number> {
  let low = 0;
  let high = (await readHead(ports, log))?.sequence ?? 0;
  while (low < high) {
    const commit = required(
      await commitAt(ports, log, Math.ceil((low + high) / 2)),
      'a commit before the head',
    );
    if (commit.time < time) low = commit.sequence;
    else high = commit.after;
  }
  return low;
}
