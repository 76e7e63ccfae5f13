// A value that equals the subject's may be a quote, a constant or another person's. Its counterpart tells which: that is
// the value in the same place when the same code runs without the subject's data.

import { getOrCreate } from '../ports/get-or-create.ts';
import { isPlaceholder } from './placeholders.ts';

export interface Subject {
  isId(text: string): boolean;
  /** Whether the text has one of the subject's erased values. */
  isIn(text: string): boolean;
  /** Whether the text has such a value that no other person is known to have. */
  isAloneIn(text: string): boolean;
}

type Fields = Record<string, unknown>;

const isObject = (value: unknown): value is Fields => typeof value === 'object' && value !== null;

/** The counterpart of a value that is gone once the subject is. */
const NOTHING = '';

/** The data with each value replaced by its counterpart in `other`, and without those whose counterpart is not known. */
export function counterpartsOf(data: unknown, other: unknown, subject: Subject): unknown {
  const hasId = (value: unknown): boolean =>
    isObject(value) &&
    !Array.isArray(value) &&
    Object.values(value).some((one) => !isObject(one) && subject.isId(String(one)));

  /**
   * `isShifted` says that the other side may be about somebody else, who has moved up to this place. `isSubjects` says
   * that this place lies within a part of the data that has the subject's id.
   */
  function match(value: unknown, counterpart: unknown, isShifted: boolean, isSubjects: boolean): unknown {
    if (!isObject(value)) {
      if (isSubjects && (isShifted || counterpart === undefined)) return NOTHING;
      return value === counterpart || !isShifted ? counterpart : undefined;
    }
    const others = pairedWith(value, counterpart);
    const entries = Object.entries(value);
    const differs = ([name, one]: [string, unknown]): boolean =>
      (typeof one === 'string' || (typeof one === 'number' && subject.isId(String(one)))) &&
      one !== others[name] &&
      !isPlaceholder(one) &&
      !subject.isIn(String(one));
    // Where the subject is still the same person, a text that differs was worked out from their data.
    const showsSubject = ([name, one]: [string, unknown]): boolean =>
      !isObject(one) &&
      (one === others[name] ? subject.isId(String(one)) : value !== data && subject.isAloneIn(String(one)));
    const shifted =
      isShifted || (!Array.isArray(value) && entries.some(differs) && !entries.some(showsSubject));
    // The whole of a reply may name several people, but a part of it with the subject's id is about them.
    const isPart = isSubjects || (value !== data && hasId(value));
    const isComparable = !shifted && !Array.isArray(value) && isObject(counterpart);
    return Object.fromEntries(
      entries.flatMap(([name, one]) => {
        // An entry in the result would say that the other side has this key.
        if (!Object.hasOwn(others, name) && subject.isIn(name)) return [];
        const isKeyed = !Array.isArray(value) && subject.isId(name);
        const found =
          match(one, others[name], shifted, isPart || isKeyed) ??
          (isComparable || isPart ? NOTHING : undefined);
        return found === undefined ? [] : [[name, found]];
      }),
    );
  }

  return match(data, other, false, false);
}

/**
 * What `other` has for each of the holder's fields or items. A list may have lost an item or changed its order, so equal
 * items are paired first, and the rest only if as many are left on both sides.
 */
function pairedWith(holder: Fields, other: unknown): Fields {
  if (!isObject(other) || Array.isArray(holder) !== Array.isArray(other)) return {};
  if (!Array.isArray(holder) || !Array.isArray(other)) return other;
  const texts = holder.map((item) => JSON.stringify(item));
  const paired: Fields = {};
  const moved = other.filter((item, index) => {
    if (JSON.stringify(item) === texts[index]) paired[index] = item;
    return !(index in paired);
  });
  const unpaired = new Map<string, number[]>();
  for (const [index, text] of texts.entries())
    if (!(index in paired)) getOrCreate(unpaired, text, () => []).push(index);
  const rest: unknown[] = [];
  for (const item of moved) {
    const index = unpaired.get(JSON.stringify(item))?.pop();
    if (index === undefined) rest.push(item);
    else paired[index] = item;
  }
  const left = [...texts.keys()].filter((index) => !(index in paired));
  if (left.length === rest.length) for (const [at, index] of left.entries()) paired[index] = rest[at];
  return paired;
}
