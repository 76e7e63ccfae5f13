// A feed may give an event again: after a crash on either side, and from its start after the owner was restored or a type
// was added. A restored owner also uses its sequences a second time, so only an event's id shows that it is a repeat.
//
// A copy is found by its original's time, with one bisection for each sorted part of its log.

import { isDeepStrictEqual } from 'node:util';
import {
  byOwnersOrder,
  type Commit,
  type Entry,
  eventsAfter,
  placeOfId,
  readEvent,
  readHead,
  type SortedPart,
  type StoredEvent,
  sortedParts,
} from '../../core/log/index.ts';
import { distinct, type Ports, required } from '../../core/ports/index.ts';
import type { LogId } from '../../core/store/index.ts';
import { chosenIdKey } from './stored.ts';

/** An event of another app. Its cause is the original. */
export type Copy = Entry & Required<Pick<Entry, 'causationId' | 'occurredAt'>>;

type Original = Pick<Copy, 'causationId' | 'occurredAt'>;

/** A search reads this many commits at once, and bisects again after passing as many events that it does not want. */
const PAGE = 100;

/** The copies that a log does not have, each once and ready to follow its head, and those that it has. */
export async function missingIn(
  ports: Ports,
  log: LogId,
  copies: readonly Copy[],
): Promise<{ head?: Commit; missing: Copy[]; stored: Map<string, StoredEvent> }> {
  const firsts = new Map<string, Copy>();
  for (const copy of copies) if (!firsts.has(copy.causationId)) firsts.set(copy.causationId, copy);
  const head = await readHead(ports, log);
  const parts = await sortedParts(ports, head);
  const stored = await search(ports, log, parts, [...firsts.values()]);
  const missing = [...firsts.values()].filter((copy) => !repeats(copy, stored.get(copy.causationId)?.entry));

  const end = head?.sequence ?? 0;
  let { after, last }: Partial<SortedPart> = parts[0]?.end === end ? parts[0] : { after: end };
  let latest = parts
    .map((part) => part.last)
    .sort(byOwnersOrder)
    .at(-1);
  return {
    head,
    stored,
    missing: missing.map((copy, index) => {
      if (last && byOwnersOrder(copy, last) < 0) after = end + index;
      const late = latest && byOwnersOrder(copy, latest) < 0;
      last = copy;
      if (!late) latest = copy;
      return { ...copy, sortedAfter: after || undefined, late: late || undefined };
    }),
  };
}

/** The copies that a log has of these originals, by the originals' ids. */
export async function findCopies(
  ports: Ports,
  log: LogId,
  originals: readonly Original[],
): Promise<Map<string, StoredEvent>> {
  return search(ports, log, await sortedParts(ports, await readHead(ports, log)), originals);
}

/** A restored owner forgets the ids of the events that it has lost, so a caller may send one again, at a later time. */
export function hasChosenId({ causationId }: Original): boolean {
  return placeOfId(causationId) === undefined;
}

/** After a restore, an id may also be used again for another event, which must not be dropped. */
function repeats(copy: Copy, stored: Entry | undefined): boolean {
  if (stored?.type !== copy.type) return false;
  const isErased = Boolean(stored.erasedFor ?? copy.erasedFor);
  return stored.occurredAt === copy.occurredAt || isErased || isDeepStrictEqual(stored.data, copy.data);
}

async function entryAt(ports: Ports, log: LogId, sequence: number): Promise<Entry> {
  return required(await readEvent(ports, log, sequence), 'an event before the head').entry;
}

async function search(
  ports: Ports,
  log: LogId,
  parts: readonly SortedPart[],
  originals: readonly Original[],
): Promise<Map<string, StoredEvent>> {
  const found = new Map<string, StoredEvent>();
  if (parts.length === 0) return found;
  const timeOf = new Map(originals.map(({ causationId, occurredAt }) => [causationId, occurredAt]));
  const times = distinct([...timeOf.values(), ...(await earlierTimes(ports, log, originals))]);
  times.sort((a, b) => a - b);
  for (const part of parts) {
    const inPart = times.filter((time) => time <= (part.last.occurredAt ?? 0));
    for await (const event of copiesAt(ports, log, part, inPart)) {
      const { causationId: id = '', occurredAt } = event.entry;
      if (timeOf.get(id) === occurredAt || (timeOf.has(id) && !found.has(id))) found.set(id, event);
    }
  }
  return found;
}

/** The times with which the ids that callers chose have come before. */
async function earlierTimes(ports: Ports, log: LogId, originals: readonly Original[]): Promise<number[]> {
  const keys = originals.filter(hasChosenId).map(({ causationId }) => chosenIdKey(log, causationId));
  const items = keys.length > 0 ? await ports.store.getMany(keys) : [];
  return items.flatMap((item) => (item ? Number(item.body) : []));
}

/** The copies in a part that have one of these times, which are in ascending order. */
async function* copiesAt(
  ports: Ports,
  log: LogId,
  { after, end }: SortedPart,
  times: readonly number[],
): AsyncGenerator<StoredEvent> {
  let [position, next] = [after, 0];
  const wanted = (): number => times[next] ?? Infinity;
  while (position < end && next < times.length) {
    for (let high = end - 1; position < high; ) {
      const middle = Math.ceil((position + high) / 2);
      if (((await entryAt(ports, log, middle)).occurredAt ?? 0) < wanted()) position = middle;
      else high = middle - 1;
    }
    let unwanted = 0;
    for await (const event of eventsAfter(ports, log, position, PAGE, end)) {
      const { occurredAt = 0 } = event.entry;
      while (wanted() < occurredAt) next++;
      if (wanted() === occurredAt) yield event;
      unwanted = wanted() === occurredAt ? 0 : unwanted + 1;
      position = event.envelope.sequence;
      if (position === end || next === times.length || unwanted === PAGE) break;
    }
  }
}
