// A value that equals the subject's may be a quote, a constant or another person's. Its counterpart tells which: that is
// the value in the same place when the same code runs without the subject's data.

import { getOrCreate } from '../ports/get-or-create.ts';
import { isDistinctive, isPlaceholder } from './placeholders.ts';

export interface Subject {
  isId(text: string): boolean;
  /** Whether the text has one of the subject's erased values. */
  isIn(text: string): boolean;
}

type Fields = Record<string, unknown>;

const isObject = (value: unknown): value is Fields => typeof value === 'object' && value !== null;

/** The data with each value replaced by its counterpart in `other`, or by undefined where that is not known. */
export function counterpartsOf(data: unknown, other: unknown, subject: Subject): unknown {
  const hasId = (value: unknown): value is Fields =>
    isObject(value) &&
    !Array.isArray(value) &&
    Object.values(value).some((one) => typeof one !== 'object' && subject.isId(String(one)));

  /**
   * `isShifted` says that the other side may be about somebody else, who has moved up to this place. In a list, `beside`
   * is the subject's item.
   */
  function match(value: unknown, counterpart: unknown, isShifted: boolean, beside?: Fields): unknown {
    if (!isObject(value)) return value === counterpart || !isShifted ? counterpart : undefined;
    const others = pairedWith(value, counterpart);
    const entries = Object.entries(value);
    const differs = ([name, one]: [string, unknown]): boolean =>
      typeof one === 'string' && one !== others[name] && !isPlaceholder(one) && !subject.isIn(one);
    const shifted = isShifted || (!Array.isArray(value) && entries.some(differs));
    // The whole of a reply may name several people, but a part of it with the subject's id is about them.
    const isSubjects = shifted && value !== data && hasId(value);
    const subjectsItem = Array.isArray(value) ? value.find(hasId) : undefined;
    return Object.fromEntries(
      entries.flatMap(([name, one]) => {
        if (isSubjects && !isObject(one)) return [[name, '']];
        const isNeighbours = beside !== value && isShared(one, beside?.[name]);
        const found = match(one, others[name], shifted, subjectsItem) ?? (isNeighbours ? one : undefined);
        return found === undefined ? [] : [[name, found]];
      }),
    );
  }

  return match(data, other, false);
}

/** Whether an item's value is like a town, and the subject's item has it in the same field or has lost it there already. */
function isShared(value: unknown, subjects: unknown): boolean {
  return (
    typeof value === 'string' && !isDistinctive(value) && (subjects === value || isPlaceholder(subjects))
  );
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
