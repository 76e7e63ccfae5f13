// Finds a person's values in free text, and replaces them.

import { ERASED_TEXT } from '../erasure/rewrite.ts';
import { distinct } from '../ports/distinct.ts';

/** Anything shorter is too likely to stand in an error for another reason. */
const SHORTEST = { string: 3, number: 6 };

/** An error's text is cut at this length, so it cannot quote a longer value whole. */
const LONGEST = 8000;

/** Any other key, such as an email address, is taken for data. */
const FIELD_NAME = /^[a-z_$][\w$]*$/;

/** Scripts without case may have no spaces between words, so their letters join nothing. */
const JOINED = /^(?:[\p{LC}\p{M}]{2}|\d{2})$/u;
const ENDS_IN_ESCAPE = /(?:\\[bfnrt]|\\u[\da-f]{4}|%[\da-f]{2})$/i;
const HAS_WORD = /[\p{L}\p{N}].*[\p{L}\p{N}]/su;

type Span = readonly [start: number, end: number];

/** The texts by which an error may quote anything in this data. */
export function textsIn(value: unknown): string[] {
  if (typeof value === 'object' && value !== null) {
    const keys = Array.isArray(value) ? [] : Object.keys(value).filter((key) => !FIELD_NAME.test(key));
    return [...keys, ...Object.values(value)].flatMap(textsIn);
  }
  if (typeof value === 'number') return String(value).length >= SHORTEST.number ? [String(value)] : [];
  if (typeof value !== 'string' || value.length > LONGEST || value.trim().length < SHORTEST.string) return [];
  return distinct([value.trim(), ...inJson(value), ...inUrl(value)]);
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

/** Replaces each of `quoted`, except where it stands as, or within, one of `kept`. */
export function withoutTexts(text: string, quoted: readonly string[], kept: readonly string[] = []): string {
  const marks = placesOf(ERASED_TEXT, text);
  const spared = [...marks, ...kept.flatMap((one) => wordsIn(text, one))];
  const spans = quoted
    .flatMap((one) => [...wordsIn(text, one), ...marks.flatMap((mark) => restsAround(text, mark, one))])
    .filter(([start, end]) => !spared.some(([from, to]) => from <= start && end <= to))
    .sort(([a], [b]) => a - b);
  let [result, done] = ['', 0];
  for (const [start, end] of spans) {
    if (start >= done) result += text.slice(done, start) + ERASED_TEXT;
    done = Math.max(done, end);
  }
  return result + text.slice(done);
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

function isWhole(text: string, [start, end]: Span): boolean {
  const joins = (at: number): boolean => JOINED.test(text.slice(Math.max(at - 1, 0), at + 1));
  return !joins(end) && (!joins(start) || ENDS_IN_ESCAPE.test(text.slice(Math.max(start - 6, 0), start)));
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
