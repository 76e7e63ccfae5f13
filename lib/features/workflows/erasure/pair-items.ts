// An erasure can change a list's items, their order and their number. This finds each item again in the new list.

import { getOrCreate } from '../../../core/ports/index.ts';

/** A list before and after an erasure. The items of `before` from the index `sent` on have yet to be sent. */
export interface Lists {
  readonly before: readonly unknown[];
  readonly after: readonly unknown[];
  readonly sent: number;
}

/** For an index of `before`, the index of the same item in `after`. */
type Pairs = Map<number, number>;

/** What may identify an item. */
type Marks = (item: unknown) => string[];

/**
 * The new form of each unsent item, in the old order, without those that the new list lacks. Undefined if the items cannot
 * be told apart. `kept` has the values of the run's data that the erasure has left, among which are the items' ids.
 */
export function unsentItems(lists: Lists, kept: ReadonlySet<unknown>): unknown[] | undefined {
  if (!keepsOrder(lists)) return pairedItems(lists, kept);
  const [before, after] = [lists.before.slice(lists.sent), lists.after.slice(lists.sent)];
  return pairedItems({ before, after, sent: 0 }, kept) ?? after;
}

/** Whether no value has left an item that was sent and turned up in one that was not, or the other way round. */
function keepsOrder({ before, after, sent }: Lists): boolean {
  if (before.length !== after.length) return false;
  const moves = before.map((item, index) => {
    const [old, now] = [new Set(everyField(item)), new Set(everyField(after[index]))];
    return { left: [...old].filter((one) => !now.has(one)), came: [...now].filter((one) => !old.has(one)) };
  });
  function crosses(from: typeof moves, to: typeof moves): boolean {
    const left = new Set(from.flatMap((move) => move.left));
    return to.some(({ came }) => came.some((one) => left.has(one)));
  }

  const [done, rest] = [moves.slice(0, sent), moves.slice(sent)];
  return !crosses(done, rest) && !crosses(rest, done);
}

function pairedItems(lists: Lists, kept: ReadonlySet<unknown>): unknown[] | undefined {
  const pairs = equalItems(lists);
  // A number or a text that the function has made may be a position in the list, so the run's own texts count first.
  const ids = fields((value) => typeof value === 'string' && kept.has(value));
  const others = fields(
    (value) => typeof value === 'string' || (typeof value === 'number' && kept.has(value)),
  );
  const together: Marks = (item) => [JSON.stringify(ids(item))];
  const isClear =
    [ids, together, others].every((marks) => pairByMarks(lists, pairs, marks)) && pairInOrder(lists, pairs);
  if (!isClear) return undefined;
  return lists.before.flatMap((_, index) => {
    const partner = pairs.get(index);
    return index >= lists.sent && partner !== undefined ? [lists.after[partner]] : [];
  });
}

function fields(isTelling: (value: unknown) => boolean): Marks {
  return (item) =>
    fieldsOf(item, '').flatMap(([path, value]) => (isTelling(value) ? `${path} ${value}` : []));
}

const everyField: Marks = fields(() => true);

function fieldsOf(data: unknown, path: string): (readonly [path: string, value: unknown])[] {
  if (typeof data !== 'object' || data === null) return [[path, data]];
  return Object.entries(data).flatMap(([name, value]) => fieldsOf(value, `${path}.${name}`));
}

/** Among equal items the unsent ones are paired first, so that no item is left out in place of one that was sent. */
function equalItems({ before, after }: Lists): Pairs {
  const pairs: Pairs = new Map();
  const texts = before.map((item) => JSON.stringify(item));
  const free = new Map<string, number[]>();
  for (const [index, item] of after.entries()) {
    const text = JSON.stringify(item);
    if (before.length === after.length && text === texts[index]) pairs.set(index, index);
    else getOrCreate(free, text, () => []).push(index);
  }
  for (const [index, text] of [...texts.entries()].reverse()) {
    const partner = pairs.has(index) ? undefined : free.get(text)?.pop();
    if (partner !== undefined) pairs.set(index, partner);
  }
  return pairs;
}

/** Pairs the items that share a mark which no other item has. Returns false if two marks contradict each other. */
function pairByMarks({ before, after }: Lists, pairs: Pairs, marks: Marks): boolean {
  function holders(items: readonly unknown[]): Map<string, number[]> {
    const byMark = new Map<string, number[]>();
    for (const [index, item] of items.entries())
      for (const mark of marks(item)) getOrCreate(byMark, mark, () => []).push(index);
    return byMark;
  }

  const [paired, taken, now] = [new Set(pairs.keys()), new Set(pairs.values()), holders(after)];
  const claimed = new Set<number>();
  for (const [mark, [index, another]] of holders(before)) {
    const [partner, rival] = now.get(mark) ?? [];
    if (index === undefined || partner === undefined || (another ?? rival) !== undefined) continue;
    if (paired.has(index) || taken.has(partner) || pairs.get(index) === partner) continue;
    if (pairs.has(index) || claimed.has(partner)) return false;
    pairs.set(index, partner);
    claimed.add(partner);
  }
  return true;
}

/** Pairs what is left. Returns false if that could take an item that was sent for one that was not. */
function pairInOrder({ before, after, sent }: Lists, pairs: Pairs): boolean {
  const taken = new Set(pairs.values());
  const old = [...before.keys()].filter((index) => !pairs.has(index));
  const now = [...after.keys()].filter((index) => !taken.has(index));
  const isMixed = old.some((index) => index < sent) && old.some((index) => index >= sent);
  const areAlike = new Set(now.map((index) => JSON.stringify(after[index]))).size <= 1;
  for (const [at, index] of old.entries()) if (now[at] !== undefined) pairs.set(index, now[at]);
  return !isMixed || areAlike;
}
