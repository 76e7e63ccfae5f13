import type { Entry, OutboxMessage } from '../log/entries.ts';
import type { Ports, Write } from '../ports/ports.ts';
import { partitions, sortable } from '../store/keys.ts';
import { itemsIn } from '../store/ranges.ts';
import { putRecord, recordOf } from '../store/records.ts';
import { inboxMessagesOf } from './publication.ts';
import { type Notice, noticeKey, type Publication, type StoredNotice } from './stored.ts';

// A staged request can be acknowledged before it is in its logs. If workflows wait for any of its messages,
// the request leaves a notice, so that a wait does not time out before those messages arrive.

/** A finished request's notice is kept this long, by when its messages have long been delivered. */
const KEEP_SECONDS = 30 * 86_400;

/** Undefined if no workflow waits for anything in the parts. */
export function noticeFor(parts: readonly Publication[], id: string, now: number): Notice | undefined {
  const entries = parts.flatMap((part) => [
    ...part.copies.map(({ entry }) => entry),
    ...inboxMessagesOf(part),
  ]);
  const types = [...new Set(entries.flatMap(({ waitedFor, type }) => (waitedFor ? type : [])))];
  return types.length > 0 ? { key: noticeKey(now, id), types } : undefined;
}

export function putNotice(ports: Ports, { key, types }: Notice, finishedAt?: number): Promise<Write> {
  const expires = finishedAt === undefined ? undefined : Math.floor(finishedAt / 1000) + KEEP_SECONDS;
  const notice: StoredNotice = { types, finishedAt };
  return putRecord(ports, key, notice, { expires });
}

/** The part, with messages that count for a wait from `now`, however late they reach their logs. */
export function sentAt(now: number, part: Publication): Publication {
  const timed = <T extends Entry & Pick<OutboxMessage, 'notBefore'>>(entry: T): T =>
    entry.waitedFor ? { ...entry, sentAt: Math.max(now, entry.notBefore ?? 0) } : entry;
  return {
    ...part,
    copies: part.copies.map(({ log, entry }) => ({ log, entry: timed(entry) })),
    letters: part.letters?.map(timed),
    command: part.command && timed(part.command),
  };
}

/** When all messages of the type that were staged by `cutoff` were in their logs. Infinity if some still are not. */
export async function stagedInLogsAt(ports: Ports, type: string, cutoff: number): Promise<number> {
  let latest = 0;
  for await (const item of itemsIn(ports, partitions.stagedWaits, { to: sortable(cutoff + 1, 14) })) {
    const { types, finishedAt = Infinity } = (await recordOf<StoredNotice>(ports, item)).value;
    if (types.includes(type)) latest = Math.max(latest, finishedAt);
  }
  return latest;
}
