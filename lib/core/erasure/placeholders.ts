// Replaces values in data that has no `erase` of its own, so that the data still passes its schema.

import type { Schema } from '../../model/schema.ts';
import { jsonSchemaOf } from '../contracts/json-schema.ts';
import { validate } from '../contracts/validate.ts';
import { isFieldName } from './quoted-text.ts';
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

/**
 * Gives each text, number and key that is data to `change`. Where the schema refuses the result, a placeholder takes its
 * place. The values that the schema lists stay, such as those of an enum. Returns `data` itself if nothing has changed.
 */
export function withPlaceholders(
  data: unknown,
  schema: Schema | undefined,
  change: (value: Value) => Value,
): unknown {
  const root = { data: structuredClone(data) };

  function replace(holder: object, name: string, value: Value, changed: Value): void {
    const issues = schema ? issuesIn(schema, root.data) : 0;
    function fits(candidate: Value): boolean {
      Reflect.set(holder, name, candidate);
      return !schema || issuesIn(schema, root.data) <= issues;
    }
    const candidates = typeof value === 'string' ? [changed, ...PLACEHOLDERS.string] : PLACEHOLDERS.number;
    if (candidates.some(fits) || !schema) return;
    if (isChoice(schema, value)) return void Reflect.set(holder, name, value);
    const mask = typeof value === 'string' ? masked(value, fits, schema) : undefined;
    Reflect.set(holder, name, mask ?? ERASED_TEXT);
  }

  function visit(holder: object): void {
    for (const [name, value] of Object.entries(holder)) {
      if (typeof value === 'object' && value !== null) visit(value);
      const changed = typeof value === 'string' || typeof value === 'number' ? change(value) : value;
      if (changed !== value) replace(holder, name, value, changed);
      if (Array.isArray(holder) || isFieldName(name) || (schema && isChoice(schema, name))) continue;
      const key = String(change(name));
      if (key === name) continue;
      Reflect.set(holder, key, Reflect.get(holder, name));
      Reflect.deleteProperty(holder, name);
    }
  }

  visit(root);
  return JSON.stringify(root.data) === JSON.stringify(data) ? data : root.data;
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

/** Whether the schema itself names the value. One that cannot describe itself may name any. */
export function isChoice(schema: Schema, value: Value): boolean {
  const text = described(schema);
  if (text === '{}') return true;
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
  const isClean = left.join('').length <= 4 && left.every((part) => described(schema).includes(part));
  return isClean ? result : undefined;
}
