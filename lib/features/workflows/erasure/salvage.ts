// A function of another person's run may throw on the erased data, or be gone. What it made is that person's data too, so
// only the parts go that can have come from the subject.

import { isDeepStrictEqual } from 'node:util';
import { ERASED_TEXT, leavesOf, withoutDifference, withPlaceholders } from '../../../core/erasure/index.ts';
import type { Derived } from './derived.ts';
import { dataIn, hasChanged, isRunData, type RunDraft } from './draft.ts';
import { withoutLostWords } from './lost-words.ts';

/** A number that stands by itself in a text. */
const NUMBER = /(?<![\p{L}\d])\d+(?:[.,]\d+)*/gu;

/** What is left of `stored`, which is a value of the run `own`. `again` is unknown. */
export function salvaged(
  stored: unknown,
  again: Derived,
  own: RunDraft,
  family: readonly RunDraft[],
): unknown {
  const { before, masked } = again;
  if (masked?.isKnown && isDeepStrictEqual(stored, before?.value)) return inCommon(stored, masked.value);
  const hasLost = family.some(({ parts }) =>
    [...parts.values()].some((one) => isRunData(one) && hasChanged(one)),
  );
  if (!hasLost) return stored;
  // Nothing says how a number was worked out, so it stays only if the run still has it.
  const left = [...own.parts.values()].filter(isRunData).flatMap(({ value }) => leavesOf(dataIn(value)));
  const numbers = new Set(left.flatMap((one) => String(one).match(NUMBER) ?? []));
  const isLeft = (number: string): boolean => numbers.has(number);
  const withTextsErased = withPlaceholders(stored, undefined, (one) =>
    typeof one === 'string'
      ? withoutLostWords(one, own, family).replace(NUMBER, (number) =>
          isLeft(number) ? number : ERASED_TEXT,
        )
      : one,
  );
  return JSON.parse(JSON.stringify(withTextsErased ?? null), (_, one) =>
    typeof one === 'number' && !isLeft(String(Math.abs(one))) ? null : one,
  );
}

/** `stored` without what differs in `other`. A number or a flag becomes null, because any other value would look true. */
function inCommon(stored: unknown, other: unknown): unknown {
  if (isDeepStrictEqual(stored, other)) return stored;
  if (typeof stored === 'string') return withoutDifference(stored, typeof other === 'string' ? other : '');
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
