import type { Item, ItemKey, Ports, Write } from '../ports/ports.ts';
import { FORMAT, newLongToken, newToken, write } from '../store/items.ts';
import { sortable } from '../store/keys.ts';
import type { OutboxMessage } from './entries.ts';
import { postToInbox } from './inbox.ts';
import { delayPartition, delayPlace, type LastDelayed } from './stored.ts';

// Timers fire in any order. So the delayed messages that one sender has for one receiver and key are also listed
// in a delay queue, sorted by their time and then by the order of sending, and the receiver takes the earliest first.

/** How far the clocks of two processes may differ, and how many entries are searched within that time. */
const SKEW = { ms: 10_000, entries: 25 };

/** More than the delayed messages that fit in one transaction. */
const RANKS_PER_MS = 100;

export interface DelayEntry {
  readonly key: ItemKey;
  readonly due: number;
  readonly rank: number;
  /** The key of the message's inbox log. */
  readonly inboxKey: string;
  readonly delayMs?: number;
}

type Position = Pick<DelayEntry, 'due' | 'rank' | 'delayMs'>;

/** Each delayed message takes two items of a transaction: its inbox commit and its entry in the delay queue. */
export function itemsOfDelayed(messages: number): number {
  return 2 * messages;
}

function delayEntryOf({ pk, sk, body }: Item): DelayEntry {
  const [due, rank, ...inboxKey] = sk.split('.');
  const delayMs = body === undefined ? undefined : Number(body);
  return { key: { pk, sk }, due: Number(due), rank: Number(rank), inboxKey: inboxKey.join('.'), delayMs };
}

/** The earliest entries of a queue. */
export async function readDelayQueue({ store }: Ports, queue: string, limit: number): Promise<DelayEntry[]> {
  return (await store.query(queue, { limit })).items.map(delayEntryOf);
}

interface PostOptions {
  /** What the sender's previous call returned as `last`. */
  readonly after?: LastDelayed;
  readonly keyOf?: (send: OutboxMessage) => string;
}

/** The writes that post the delayed messages among `sends`. A write conflicts if its inbox key is already used. */
export async function postDelayed(
  ports: Ports,
  sends: readonly OutboxMessage[],
  { after, keyOf = () => newLongToken(ports) }: PostOptions = {},
): Promise<{ writes: Write[]; last?: LastDelayed }> {
  const delayed = sends
    .filter(({ notBefore }) => notBefore !== undefined)
    .map((send) => ({ inboxKey: keyOf(send), send: notSooner(send, after) }));
  if (delayed.length === 0) return { writes: [], last: after };
  const nameOf = (send: OutboxMessage): string => `${delayPartition(send)} ${send.notBefore} ${send.delayMs}`;
  const distinct = [...new Map(delayed.map(({ send }) => [nameOf(send), send]))];
  const stored = new Map(
    await Promise.all(distinct.map(async ([name, send]) => [name, await lastBefore(ports, send)] as const)),
  );
  // Separate commands and logs share no `after`, so only the clock orders them while an earlier entry is not visible.
  let rank = Math.max(after?.[0] ?? 0, Math.floor(ports.clock.now()) * RANKS_PER_MS);
  // Delays that began together move together. Otherwise two could end at the same time, and the longer could come first.
  const behindMs = Math.max(
    0,
    ...distinct.map(([name, { notBefore = 0 }]) => (stored.get(name)?.due ?? notBefore) - notBefore),
  );
  const starts: number[] = [];
  const writes = delayed.map(({ inboxKey, send }) => {
    const before = stored.get(nameOf(send));
    const notBefore = (send.notBefore ?? 0) + (send.delayMs === undefined ? 0 : behindMs);
    rank = Math.max(rank, before?.rank ?? 0) + 1;
    if (send.delayMs !== undefined) starts.push(notBefore - send.delayMs);
    return postInQueue(ports, inboxKey, { ...send, notBefore, rank });
  });
  const countedFrom = starts.length > 0 ? Math.max(...starts) : after?.[1];
  const last: LastDelayed = countedFrom === undefined ? [rank] : [rank, countedFrom];
  return { writes: (await Promise.all(writes)).flat(), last };
}

/** A delay does not count from an earlier time than the sender's previous delay did, unless the clock was set back. */
function notSooner(send: OutboxMessage, [, countedFrom]: LastDelayed = [0]): OutboxMessage {
  const { notBefore = 0, delayMs } = send;
  if (delayMs === undefined || countedFrom === undefined) return send;
  const behindMs = countedFrom + delayMs - notBefore;
  return behindMs > 0 && behindMs <= SKEW.ms ? { ...send, notBefore: notBefore + behindMs } : send;
}

/** The writes that post a delayed message whose `rank` is already set. */
export async function postInQueue(
  ports: Ports,
  inboxKey: string,
  { delayMs, ...send }: OutboxMessage,
): Promise<Write[]> {
  const { pk, sk } = delayPlace(inboxKey, send);
  const entry: Item = { pk, sk, format: FORMAT, token: newToken(ports), body: delayMs?.toString() };
  return [await postToInbox(ports, inboxKey, send), { put: entry }];
}

/**
 * Puts an unfinished message back in its queue, if it is missing there. A restored table can hold the deletion of its
 * entry without the progress that was in the same transaction. A worker removes an entry whose message is finished.
 */
export async function restoreInQueue(ports: Ports, { pk, sk }: ItemKey): Promise<void> {
  if (await ports.store.get({ pk, sk })) return;
  await write(ports, [{ put: { pk, sk, format: FORMAT, token: newToken(ports) } }]);
}

/**
 * The stored message that a new one must directly follow, which is the last with the same due time. A message that
 * is due slightly later counts too if its delay was no longer: it was sent first, and is due later only because its
 * sender's clock is ahead of this one.
 */
async function lastBefore({ store }: Ports, send: OutboxMessage): Promise<Position | undefined> {
  const { notBefore = 0, delayMs } = send;
  const [ms, limit] = delayMs === undefined ? [0, 1] : [SKEW.ms, SKEW.entries];
  const range = { from: sortable(notBefore, 14), to: sortable(notBefore + ms + 1, 14), reverse: true, limit };
  const entries = (await store.query(delayPartition(send), range)).items.map(delayEntryOf);
  const found = entries.find(
    (entry) => entry.due === notBefore || (entry.delayMs ?? Infinity) <= (delayMs ?? 0),
  );
  return entries.find(({ due }) => due === found?.due);
}
