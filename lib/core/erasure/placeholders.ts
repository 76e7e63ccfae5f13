// Replaces values in data that has no `erase` of its own, so that the data still passes its schema.

import type { Schema } from '../../model/schema.ts';
import { jsonSchemaOf } from '../contracts/json-schema.ts';
import { validate } from '../contracts/validate.ts';
import { groupBy } from '../ports/group-by.ts';
import { isFieldName, leavesOf } from './quoted-text.ts';
import { ERASED_TEXT } from './rewrite.ts';

type Value = string | number;

const PLACEHOLDERS = {
  string: [
    ERASED_TEXT,
    'erased@example.invalid',
    'https://erased.invalid/',
    '1970-01-01',
    '1970-01-01T00:00:00Z',
    '00000000-0000-4000-8000-000000000000',
  ],
  number: [0, 1],
};

/** What may stand for a letter or a digit in a text that must match a pattern. */
const MASKS = ['0', '1', 'x', 'X', 'a', 'A'];
const LONGEST_MASKED = 200;
const MOST_UNMASKED = 4;

/** Each try validates all the data. With more changes than this, the same field of a list's items is tried as one. */
const MOST_TRIED_ALONE = 20;

/** A value that is to be replaced. `path` leaves out the indexes of lists and the keys that are data. */
interface Change {
  readonly holder: object;
  readonly name: string;
  readonly path: string;
  readonly value: Value;
  readonly changed: Value;
}

/**
 * Gives each text, number and key that is data to `change`. Where the schema refuses the result, a placeholder takes its
 * place. The values that the schema lists stay, such as those of an enum. Returns `data` itself if nothing has changed.
 * `change` also gets each value's counterpart, which is what `other` has in the same place. A key that looks like a
 * field's name, as many user names do, is taken for data only if `isData` says so.
 */
export function withPlaceholders(
  data: unknown,
  schema: Schema | undefined,
  change: (value: Value, counterpart: unknown) => Value,
  other?: unknown,
  isData: (key: string) => boolean = () => false,
): unknown {
  const root = { data: structuredClone(data) };

  const changes: Change[] = [];
  const keys: { holder: object; name: string; key: string }[] = [];

  function visit(holder: object, parent: string, otherHolder: unknown): void {
    const others: Readonly<Record<string, unknown>> = Object(otherHolder);
    for (const [name, value] of Object.entries(holder)) {
      const path = `${parent}.${isFieldName(name) ? name : ''}`;
      if (typeof value === 'object' && value !== null) visit(value, path, others[name]);
      const isValue = typeof value === 'string' || typeof value === 'number';
      const changed = isValue ? change(value, others[name]) : value;
      if (changed !== value) changes.push({ holder, name, path, value, changed });
      if (holder === root || Array.isArray(holder)) continue;
      if ((isFieldName(name) && !isData(name)) || (schema && isChoice(schema, name))) continue;
      const key = String(change(name, Object.hasOwn(others, name) ? name : undefined));
      if (key !== name) keys.push({ holder, name, key });
    }
  }

  visit(root, '', { data: other });
  if (changes.length === 0 && keys.length === 0) return data;
  const groups = groupBy(changes, (one) => (changes.length > MOST_TRIED_ALONE ? one.path : one));
  for (const group of groups) replace(root, schema, group);
  for (const { holder, name, key } of keys) {
    let free = key;
    for (let count = 2; free !== name && Object.hasOwn(holder, free); count++) free = `${key} ${count}`;
    if (free === name) continue;
    Reflect.set(holder, free, Reflect.get(holder, name));
    Reflect.deleteProperty(holder, name);
  }
  return JSON.stringify(root.data) === JSON.stringify(data) ? data : root.data;
}

/** Gives the values the first replacement with which the data has no more issues than before. */
function replace(root: { data: unknown }, schema: Schema | undefined, changes: readonly Change[]): void {
  const issues = schema ? issuesIn(schema, root.data) : 0;
  function fits(some: readonly Change[], pick: (change: Change) => Value): boolean {
    for (const one of some) Reflect.set(one.holder, one.name, pick(one));
    return !schema || issuesIn(schema, root.data) <= issues;
  }

  const candidatesFor = ({ value, changed }: Change): Value[] =>
    typeof value === 'string' ? [changed, ...PLACEHOLDERS.string] : PLACEHOLDERS.number;
  for (let index = 0; index <= PLACEHOLDERS.string.length; index++)
    if (fits(changes, (one) => candidatesFor(one).at(index) ?? 1)) return;
  if (!schema) return;
  // A number may have to lie in a range, whose bounds the schema names.
  const bounds = changes.every(({ value }) => typeof value === 'number') ? boundsOf(schema) : [];
  if (bounds.some((bound) => fits(changes, () => bound))) return;
  fits(changes, ({ value }) => value);
  const rest = changes.filter(({ value }) => !isChoice(schema, value));
  const text = rest[0]?.value;
  const mask = typeof text === 'string' ? masked(text, (one) => fits(rest, () => one), schema) : undefined;
  fits(rest, () => mask ?? ERASED_TEXT);
}

/** A text that was given the shape of a pattern is not recognised. */
export function isPlaceholder(value: unknown): boolean {
  return (
    hasPlaceholder(value) || [...PLACEHOLDERS.string, ...PLACEHOLDERS.number].some((one) => one === value)
  );
}

/** Whether the data has a placeholder, or a text that could be one in the shape of a pattern. */
export function looksErased(data: unknown): boolean {
  function isMasked(text: string): boolean {
    const characters = text.match(/[\p{L}\p{N}]/gu) ?? [];
    // Many words have an `a`, so it counts only where all else is a mask too.
    const usual = characters.filter((one) => MASKS.includes(one) && one.toLowerCase() !== 'a').length;
    const masks = characters.every((one) => MASKS.includes(one)) ? characters.length : usual;
    return masks >= 2 && characters.length - masks <= Math.min(masks, MOST_UNMASKED);
  }

  return (
    hasPlaceholder(data) ||
    leavesOf(data).some((one) => isPlaceholder(one) || (typeof one === 'string' && isMasked(one)))
  );
}

/** Whether an erasure may have left data that fails its schema, because no placeholder passed. */
export function hasPlaceholder(data: unknown): boolean {
  return JSON.stringify(data)?.includes(ERASED_TEXT) ?? false;
}

function issuesIn(schema: Schema, data: unknown): number {
  try {
    const result = validate(schema, structuredClone(data));
    return 'issues' in result ? result.issues.length : 0;
  } catch {
    return Infinity;
  }
}

const descriptions = new WeakMap<Schema, string>();

function described(schema: Schema): string {
  const text = descriptions.get(schema) ?? JSON.stringify(jsonSchemaOf(schema));
  descriptions.set(schema, text);
  return text;
}

function boundsOf(schema: Schema): number[] {
  const found = [...described(schema).matchAll(/"(?:minimum|exclusiveMinimum|maximum)":(-?[\d.]+)/g)];
  const bounds = found.flatMap(([, bound]) => [Number(bound), Number(bound) + 1]);
  return bounds.sort((a, b) => Math.abs(a) - Math.abs(b));
}

/** Whether the schema itself names the value, as a field or in an enum. */
export function isChoice(schema: Schema, value: Value): boolean {
  const text = described(schema);
  // It either accepts anything, or cannot describe itself. It may then name whatever is no address or long number.
  if (text === '{}') return issuesIn(schema, ERASED_TEXT) > 0 && !/@|\d{3}/.test(String(value));
  const json = JSON.stringify(value);
  const inPattern = typeof value === 'string' ? [`(${value}|`, `|${value}|`, `|${value})`] : [];
  return [json, ...inPattern].some((form) => text.includes(form));
}

/** A text of the same shape, such as +00 000 for a phone number. Undefined if anything of its own would be left. */
function masked(text: string, fits: (text: string) => boolean, schema: Schema): string | undefined {
  const characters = [...text];
  if (characters.length > LONGEST_MASKED) return undefined;
  for (const [at, character] of characters.entries())
    if (/[\p{L}\p{N}]/u.test(character))
      characters[at] =
        MASKS.find((mask) => mask === character || fits(characters.with(at, mask).join(''))) ?? character;
  const result = characters.join('');
  const left = result.match(new RegExp(`(?:(?![${MASKS.join('')}])[\\p{L}\\p{N}])+`, 'gu')) ?? [];
  // A part that the pattern spells out, such as a country's prefix, says nothing about the person.
  const isClean =
    left.join('').length <= MOST_UNMASKED && left.every((part) => described(schema).includes(part));
  return isClean ? result : undefined;
}
