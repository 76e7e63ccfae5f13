import { isDeepStrictEqual } from 'node:util';
import { storable } from '../../core/contracts/index.ts';
import {
  bytesOf,
  type Commit,
  commitOf,
  type Entry,
  eventsAfter,
  nextCommit,
  readHead,
  seal,
} from '../../core/log/index.ts';
import { chunks, limits, type Ports, required, type Write } from '../../core/ports/index.ts';
import { CONFLICT, type LogId, newToken, retryOnConflict, tryWrite } from '../../core/store/index.ts';
import { pushersOf, topicOfStream } from '../../features/topics/index.ts';
import { BatonError } from '../../model/errors.ts';
import type { Envelope } from '../../model/messages.ts';
import { isRemoteStream } from '../../model/share.ts';
import type { LineOf } from './lines.ts';

type Event = LineOf<'event'>;

/** A commit is at most `limits.commitBytes`, and a transaction takes 4 MB. */
const COMMITS_AT_ONCE = 25;

export function logOf({ log, stream, key }: Event): LogId {
  return log ?? { stream, key };
}

function refusal(event: Event, reason: string): BatonError {
  const { stream, key } = logOf(event);
  return new BatonError('import-conflict', `Event ${event.sequence} of ${stream}/${key}: ${reason}`, {
    status: 409,
  });
}

/** Appends events of one log with their own ids, times and sequences, and returns how many were new. */
export async function appendHistory(ports: Ports, events: readonly Event[]): Promise<number> {
  const log = logOf(required(events[0], 'an event to import'));
  let imported = 0;
  return retryOnConflict(async () => {
    let head = await readHead(ports, log);
    const end = head?.sequence ?? 0;
    await assertStored(ports, log, events, end);
    const fresh = events.filter(({ sequence }) => sequence > end);
    if (fresh[0]) await assertNotPushed(ports, fresh[0]);
    for (const batch of chunks(commitsOf(fresh, head), COMMITS_AT_ONCE)) {
      const writes: Write[] = [];
      for (const { time, entries } of batch) {
        const sealed = await seal(ports, log, { events: entries, sends: [] });
        const next = nextCommit(ports, log, head, sealed, { stamp: { time, token: newToken(ports) } });
        head = commitOf(log, next.put);
        writes.push(next);
      }
      if (!(await tryWrite(ports, writes))) return CONFLICT;
      imported += batch.flatMap(({ entries }) => entries).length;
    }
    return imported;
  });
}

/** The events up to `end` are in the log already, and must equal the stored ones. */
async function assertStored(ports: Ports, log: LogId, events: readonly Event[], end: number): Promise<void> {
  const unseen = new Map(events.filter(({ sequence }) => sequence <= end).map((one) => [one.sequence, one]));
  if (unseen.size === 0) return;
  for await (const { envelope } of eventsAfter(ports, log, Math.min(...unseen.keys()) - 1, unseen.size)) {
    const event = unseen.get(envelope.sequence);
    if (event && !isSame(event, envelope))
      throw refusal(event, 'this store has another event there. Import into a store that lacks this log.');
    unseen.delete(envelope.sequence);
    if (unseen.size === 0) return;
  }
}

/** Whether it is the copy of another app's event. One that was published to stand in for that app has no cause. */
function isCopy(event: Event): boolean {
  return isRemoteStream(logOf(event).stream) && event.causationId !== null;
}

/** A reader may have fetched an event from its owner again before the import, and that copy has an id of its own. */
function isSame(event: Event, stored: Envelope): boolean {
  if (isCopy(event)) return event.causationId === stored.causationId;
  return isDeepStrictEqual([event.id, event.data], [stored.id, stored.data]);
}

/** A push subscription pushes every new event of its topic, imported events too. */
async function assertNotPushed(ports: Ports, event: Event): Promise<void> {
  const topic = topicOfStream(logOf(event).stream);
  const [pusher] = topic ? (await ports.store.query(pushersOf(topic), { limit: 1 })).items : [];
  if (pusher)
    throw refusal(event, `subscription ${pusher.sk} would push it again. Make it after the import.`);
}

/** All events of a commit have the commit's time, so only consecutive events with equal times can share a commit. */
function commitsOf(events: readonly Event[], head: Commit | undefined): { time: number; entries: Entry[] }[] {
  const commits: { time: number; entries: Entry[]; bytes: number }[] = [];
  for (const [index, event] of events.entries()) {
    const expected = (head?.sequence ?? 0) + index + 1;
    if (event.sequence !== expected) throw refusal(event, `event ${expected} must come next`);
    const occurredAt = Date.parse(event.time);
    const last = commits.at(-1);
    const time = Math.max(occurredAt, last?.time ?? head?.time ?? 0);
    // The history of a type that another app shared later follows newer events.
    if (occurredAt < time && !isRemoteStream(logOf(event).stream))
      throw refusal(event, 'its time is before that of the event ahead of it');
    const entry = { ...entryOf(event), ...((isCopy(event) || occurredAt < time) && { occurredAt }) };
    const bytes = bytesOf([entry]);
    if (last?.time === time && last.bytes + bytes <= limits.commitBytes) {
      last.entries.push(entry);
      last.bytes += bytes;
    } else commits.push({ time, entries: [entry], bytes });
  }
  return commits;
}

function entryOf(event: Event): Entry {
  // The log and the commit hold an event's place and time. All its other fields belong to the entry.
  const { kind: _kind, time: _time, log, stream, key, sequence, ...fields } = event;
  return {
    ...fields,
    data: storable(event.data, `Event ${sequence} of ${stream}/${key}: data`),
    causationId: event.causationId ?? undefined,
    origin: log && { stream, key },
    imported: true,
  };
}
