import { compareNumber } from 'lossless-json';
import { messageOf } from '../core/ports/error-text.ts';
import { BatonError } from '../model/errors.ts';

/**
 * Only a number with 16 digits or more, or with a three-digit exponent, can change when it is parsed as a double. The
 * pattern starts where a number can, or it would also match the middle of many an id.
 */
const MAYBE_INEXACT = /(?:^|[\s:,[])-?\d(?:[\d.]{15}|[\d.]*[eE][+-]?\d{3})/;

/** This many digits tell any two doubles apart. */
const DOUBLE_DIGITS = 17;

/** Parses JSON. A number that a double cannot hold becomes Infinity, which validation refuses with its path. */
export function parseJson(text: string): unknown {
  try {
    const value: unknown = JSON.parse(text);
    const marked = MAYBE_INEXACT.test(text) ? markInexact(text) : text;
    return marked === text ? value : JSON.parse(marked);
  } catch (cause) {
    throw new BatonError('malformed-json', `The body is not valid JSON: ${messageOf(cause)}`, {
      cause,
    });
  }
}

function markInexact(json: string): string {
  let inString = false;
  return json.replace(/\\.|"|-?\d[\d.eE+-]*/g, (token) => {
    if (token === '"') inString = !inString;
    return inString || token === '"' || isExact(token) ? token : '1e999';
  });
}

function isExact(text: string): boolean {
  const number = Number(text);
  if (!Number.isFinite(number)) return false;
  return compareNumber(text, String(number)) === 0 || isPrintedDouble(text, number);
}

/**
 * C and other languages print a double with up to 17 digits, so 0.1 comes as 0.10000000000000001. A long whole number
 * may just as well be an id, of which every digit counts.
 */
function isPrintedDouble(text: string, number: number): boolean {
  if (!/[.eE]/.test(text)) return false;
  const digits = /[1-9](\d*[1-9])?/.exec(text.replace(/[eE].*|\./g, ''))?.[0].length ?? 0;
  if (digits === 0 || digits > DOUBLE_DIGITS) return false;
  // A last digit of 5 is rounded up by JavaScript, and to the even digit by C.
  const roundings = [number.toExponential(digits - 1), number.toExponential(digits).replace(/\.?5e/, 'e')];
  return roundings.some((rounded) => compareNumber(text, rounded) === 0);
}

const utf8 = new TextDecoder('utf-8', { fatal: true });

export function decodeText(bytes: Uint8Array): string {
  try {
    return utf8.decode(bytes);
  } catch (cause) {
    throw new BatonError('malformed-text', 'The body is not UTF-8. Save or send it as UTF-8.', { cause });
  }
}
