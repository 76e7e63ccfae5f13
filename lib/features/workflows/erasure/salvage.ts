// Calling a function again with the erased data is not always right. It may throw or be gone, take a null for a zero, or pair
// a step's results with other items than before. What it has made then keeps the parts that cannot have come from the subject.

import { isDeepStrictEqual } from 'node:util';
import { ERASED_TEXT, leavesOf } from '../../../core/erasure/index.ts';
import type { Derived } from './derived.ts';
import { joined, type Lost } from './lost-values.ts';

/** What is left of `stored`, given what the function makes of other data. `lostIn` is given data whose values may stay. */
export function salvaged(
  stored: unknown,
  others: readonly Derived[],
  lostIn: (kept: unknown) => Lost | undefined,
): unknown {
  const areKnown = others.length > 0 && others.every(({ isKnown }) => isKnown);
  const lost = lostIn(areKnown ? others[0]?.value : undefined);
  const value = lost ? lost.replaced(stored) : stored;
  if (areKnown && !others.some(({ readsShifted }) => readsShifted))
    return others.reduce((left, other) => inCommon(left, other.value), value);
  return lost
    ? withoutOtherFlags(lost.from(lost.keptOf(value)), areKnown ? others[0]?.value : undefined)
    : stored;
}

/** A flag may be about the subject too, so it stays only if `other` has it. There, a list's item is known by its first text. */
function withoutOtherFlags(value: unknown, other: unknown): unknown {
  if (typeof value !== 'object' || value === null)
    return typeof value === 'boolean' && value !== other ? null : value;
  if (!Array.isArray(value))
    return Object.fromEntries(
      Object.entries(value).map(([key, one]) => [key, withoutOtherFlags(one, Object(other)[key])]),
    );
  const nameOf = (item: unknown): unknown => leavesOf(item).find((one) => typeof one === 'string');
  const items = new Map(Object.values(Object(other)).map((item) => [nameOf(item), item]));
  items.delete(undefined);
  return value.map((item) => withoutOtherFlags(item, items.get(nameOf(item))));
}

/** `stored` without what differs in `other`. A number or a flag becomes null, because any other value would look true. */
function inCommon(stored: unknown, other: unknown): unknown {
  if (isDeepStrictEqual(stored, other)) return stored;
  if (typeof stored === 'string') return wordsInCommon(stored, typeof other === 'string' ? other : '');
  if (typeof stored !== 'object' || stored === null || typeof other !== 'object' || other === null)
    return null;
  if (!Array.isArray(stored))
    return Object.fromEntries(
      Object.entries(stored).flatMap(([key, one]) =>
        Object.hasOwn(other, key) ? [[key, inCommon(one, Reflect.get(other, key))]] : [],
      ),
    );
  // An item that has only moved, as in a sorted or filtered list, is not the subject's.
  const others = new Set(Object.values(other).map((one) => JSON.stringify(one)));
  return stored.map((one, index) =>
    others.has(JSON.stringify(one)) ? one : inCommon(one, Reflect.get(other, index)),
  );
}

/** A word that the other text has less often goes everywhere, since nothing says which of them was the subject's. */
function wordsInCommon(text: string, other: string): string {
  const surplus = new Map<string, number>();
  for (const word of text.match(/\S+/g) ?? []) surplus.set(word, (surplus.get(word) ?? 0) + 1);
  for (const word of other.match(/\S+/g) ?? []) surplus.set(word, (surplus.get(word) ?? 0) - 1);
  return joined(text.replace(/\S+/g, (word) => ((surplus.get(word) ?? 0) > 0 ? ERASED_TEXT : word)));
}
