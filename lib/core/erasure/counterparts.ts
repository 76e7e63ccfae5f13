// Compares data with another version of itself, such as what a handler gives once the subject is erased.

import { getOrCreate } from '../ports/get-or-create.ts';
import { isFieldName } from './quoted-text.ts';

const isObject = (value: unknown): value is object => typeof value === 'object' && value !== null;

/**
 * What `other` has in the place of each of the holder's values. A list may have lost an item or changed its order, so
 * equal items are paired first, and the rest only if as many are left on both sides.
 */
export function counterpartsOf(holder: object, other: unknown): Readonly<Record<string, unknown>> {
  if (!isObject(other) || Array.isArray(holder) !== Array.isArray(other)) return {};
  if (!Array.isArray(holder) || !Array.isArray(other)) return { ...other };
  const texts = holder.map((item) => JSON.stringify(item));
  const paired: unknown[] = [];
  const unpaired = new Map<string, number[]>();
  const rest: unknown[] = [];
  const moved = other.filter((item, index) => {
    if (JSON.stringify(item) === texts[index]) paired[index] = item;
    return !(index in paired);
  });
  for (const [index, text] of texts.entries())
    if (!(index in paired)) getOrCreate(unpaired, text, () => []).push(index);
  for (const item of moved) {
    const index = unpaired.get(JSON.stringify(item))?.pop();
    if (index === undefined) rest.push(item);
    else paired[index] = item;
  }
  const left = [...texts.keys()].filter((index) => !(index in paired));
  if (left.length === rest.length) for (const [at, index] of left.entries()) paired[index] = rest[at];
  return Object.fromEntries(Object.entries(paired));
}

/** The names of the nearest fields around the values that differ. A value in no field gives the empty name. */
export function changedFields(before: unknown, after: unknown): string[] {
  const names = new Set<string>();
  function compare(one: unknown, other: unknown, name: string): void {
    if (!isObject(one) || !isObject(other)) {
      if (one !== other) names.add(name);
      return;
    }
    for (const [key, value] of Object.entries(one))
      compare(value, Reflect.get(other, key), isFieldName(key) ? key : name);
  }

  compare(before, after, '');
  return [...names];
}
