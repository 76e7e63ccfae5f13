// Finds a person's values in free text, and replaces them.

import { distinct } from '../ports/distinct.ts';
import { ERASED_TEXT } from './rewrite.ts';

/** Anything shorter is too likely to stand in an error for another reason. */
export const SHORTEST = { string: 3, number: 6 } as const;

/** An error's text is cut at this length, so it cannot quote a longer value whole. */
const LONGEST = 8000;

/** Baton cuts no text shorter than `text`, and a value's `start` is too common if it is shorter. */
const CUT = { text: 100, start: 4 };

/** Any other key, such as an email address, is taken for data. */
const FIELD_NAME = /^[a-z_$][\w$]*$/;

/** Scripts without case may have no spaces between words, so their letters join nothing. */
const JOINED = /^(?:[\p{LC}\p{M}]{2}|\d{2})$/u;
const ENDS_IN_ESCAPE = /(?:\\[bfnrt]|\\u[\da-f]{4}|%[\da-f]{2})$/i;
const HAS_WORD = /[\p{L}\p{N}].*[\p{L}\p{N}]/su;

/** A shorter value, such as a postcode, turns up by chance within ids, dates and amounts. */
const SHORTEST_IN_CODE = 8;
const CODE = { before: /(?:[\p{LC}\d][-_]?|\d[.:/])$/u, after: /^(?:[-_]?[\p{LC}\d]|[.:/]\d)/u };

/** The most characters of a neighbouring word that are compared. */
const CONTEXT = 40;

type Span = readonly [start: number, end: number];

export function isFieldName(key: string): boolean {
  return FIELD_NAME.test(key);
}

/** All the texts, numbers and flags in this data. */
export function leavesOf(data: unknown): unknown[] {
  if (data === null || data === undefined) return [];
  return typeof data === 'object' ? Object.values(data).flatMap(leavesOf) : [data];
}

/** The keys in this data that look like the names of fields. Those of a record, such as user names, are data all the same. */
export function fieldNamesOf(data: unknown): string[] {
  if (typeof data !== 'object' || data === null) return [];
  return [...Object.keys(data).filter(isFieldName), ...Object.values(data).flatMap(fieldNamesOf)];
}

/** The values in this data that a text could be known to quote. */
export function valuesOf(data: unknown): string[] {
  if (typeof data === 'object' && data !== null) {
    const keys = Array.isArray(data) ? [] : Object.keys(data).filter((key) => !isFieldName(key));
    return [...keys, ...Object.values(data)].flatMap(valuesOf);
  }
  if (typeof data === 'number') return String(data).length >= SHORTEST.number ? [String(data)] : [];
  return typeof data !== 'string' || data.length > LONGEST || data.trim().length < SHORTEST.string
    ? []
    : [data];
}

/** The values of `before` that `after` lacks. */
export function lostValues(before: unknown, after: unknown): string[] {
  const kept = new Set(valuesOf(after));
  return valuesOf(before).filter((value) => !kept.has(value));
}

/** The ways in which a text may quote a value. A single word keeps its case, so that the name Will spares the verb. */
export function formsOf(value: string): string[] {
  const text = value.trim();
  const cases = /^\p{L}+$/u.test(text) ? [] : [text.toLowerCase(), text.toUpperCase()];
  return distinct([text, ...cases, ...inJson(value), ...inUrl(value)]);
}

function inJson(value: string): string[] {
  const json = JSON.stringify(value).slice(1, -1);
  return [json, json.replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)];
}

function inUrl(value: string): string[] {
  // `encodeURIComponent` throws on half a surrogate pair.
  if (/\p{Surrogate}/u.test(value)) return [];
  return [encodeURIComponent(value), new URLSearchParams({ '': value }).toString().slice(1)];
}

/**
 * Replaces each of `quoted`, except where it stands as, or within, one of `kept`. `sparesCodes` is for data that a program
 * may act on, and leaves a short value that is only a part of an id, a date or an amount. With a `counterpart`, only the
 * part of the text that differs from it is searched.
 */
export function withoutTexts(
  text: string,
  quoted: readonly string[],
  {
    kept = [],
    sparesCodes = false,
    counterpart,
  }: { kept?: readonly string[]; sparesCodes?: boolean; counterpart?: string } = {},
): string {
  const [first, last] = counterpart === undefined ? [0, text.length] : differingPart(text, counterpart);
  const marks = placesOf(ERASED_TEXT, text);
  const spared = [...marks, ...kept.flatMap((one) => wordsIn(text, one))];
  const cuts = [...placesOf('…', text), ...placesOf('...', text)].map(([at]) => at);
  if (text.length >= CUT.text) cuts.push(text.length);
  const spans = quoted
    .flatMap((one) => [
      ...wordsIn(text, one),
      ...cuts.flatMap((cut) => startBefore(text, cut, one)),
      ...marks.flatMap((mark) => restsAround(text, mark, one)),
    ])
    .filter(([start, end]) => !spared.some(([from, to]) => from <= start && end <= to))
    .filter(([start, end]) => start <= last && first <= end)
    .filter((span) => counterpart === undefined || !standsAlike(text, span, counterpart))
    .filter((span) => !(sparesCodes && isInCode(text, span)))
    .sort(([a], [b]) => a - b);
  let [result, done] = ['', 0];
  for (const [start, end] of spans) {
    if (start >= done) result += text.slice(done, start) + ERASED_TEXT;
    done = Math.max(done, end);
  }
  return result + text.slice(done);
}

/** The text with a placeholder for the words in which it differs from the other. */
export function withoutDifference(text: string, other: string): string {
  if (text === other) return text;
  const [start, end] = differingPart(text, other);
  const before = text.slice(0, start).search(/(?<!\S)\S*$/);
  return text.slice(0, before) + ERASED_TEXT + text.slice(end).replace(/^\S*/, '');
}

/** All that lies between the start and the end which both texts have. Where those overlap, it is the overlap. */
function differingPart(text: string, other: string): Span {
  let [start, end] = [0, 0];
  while (start < text.length && text[start] === other[start]) start++;
  while (end < text.length && text.at(-1 - end) === other.at(-1 - end)) end++;
  return [Math.min(start, text.length - end), Math.max(start, text.length - end)];
}

/** Whether the other text has this part between the same two words, as often as this text does. */
function standsAlike(text: string, [start, end]: Span, other: string): boolean {
  const before = /\S+\s*$/.exec(text.slice(Math.max(start - CONTEXT, 0), start))?.[0];
  const after = /^\S*\s+\S+/.exec(text.slice(end, end + CONTEXT))?.[0];
  if (!before || !after) return false;
  const part = before + text.slice(start, end) + after;
  return placesOf(part, other).length >= placesOf(part, text).length;
}

function placesOf(part: string, text: string): Span[] {
  const spans: Span[] = [];
  for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + 1))
    spans.push([at, at + part.length]);
  return spans;
}

/** The name Ann is not found within "Announce". */
function wordsIn(text: string, word: string): Span[] {
  return placesOf(word, text).filter((span) => isWhole(text, span));
}

/** Every part of the text that has this length and could be a whole value. */
export function wordsOfLength(text: string, length: number): string[] {
  const words: string[] = [];
  for (let at = 0; at + length <= text.length; at++) {
    const word = text.slice(at, at + length);
    if (word === word.trim() && isWhole(text, [at, at + length])) words.push(word);
  }
  return words;
}

function isWhole(text: string, [start, end]: Span): boolean {
  const joins = (at: number): boolean => JOINED.test(text.slice(Math.max(at - 1, 0), at + 1));
  return !joins(end) && (!joins(start) || ENDS_IN_ESCAPE.test(text.slice(Math.max(start - 6, 0), start)));
}

function isInCode(text: string, [start, end]: Span): boolean {
  const [before, after] = [text.slice(Math.max(start - 6, 0), start), text.slice(end, end + 2)];
  const isJoined = CODE.after.test(after) || (CODE.before.test(before) && !ENDS_IN_ESCAPE.test(before));
  return end - start < SHORTEST_IN_CODE && isJoined;
}

/** Finds the start of a value that has been cut short. */
function startBefore(text: string, cut: number, value: string): Span[] {
  const first = value.slice(0, CUT.start);
  for (
    let at = text.indexOf(first, cut - value.length);
    at >= 0 && at + CUT.start <= cut;
    at = text.indexOf(first, at + 1)
  )
    if (value.startsWith(text.slice(at, cut)) && isWhole(text, [at, cut])) return [[at, cut]];
  return [];
}

/** An erasure of somebody called Ann has turned Ann Smith into "[erased] Smith". This finds the rest of such a value. */
function restsAround(text: string, [start, end]: Span, value: string): Span[] {
  const spans: Span[] = [];
  const [before, after] = [text.slice(Math.max(start - 3, 0), start), text.slice(end, end + 3)];
  for (const [, cut] of before.length === 3 ? placesOf(before, value) : []) {
    const head = value.slice(0, cut);
    if (cut < value.length && text.endsWith(head, start) && HAS_WORD.test(head))
      spans.push([start - cut, end]);
  }
  for (const [cut] of after.length === 3 ? placesOf(after, value) : []) {
    const tail = value.slice(cut);
    if (cut > 0 && text.startsWith(tail, end) && HAS_WORD.test(tail)) spans.push([start, end + tail.length]);
  }
  return spans.filter((span) => isWhole(text, span));
}
