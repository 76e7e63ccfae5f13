import * as z from 'zod/mini';
import { TIME_FORMS, throughDay, timeIn } from '../core/contracts/time.ts';
import { limits } from '../core/ports/limits.ts';
import { BatonError } from '../model/errors.ts';

/** A whole number in a query string. */
export function wholeNumber(min: number, max = Number.MAX_SAFE_INTEGER): z.ZodMiniType<number, string> {
  const digits = z.string().check(z.regex(/^\d+$/, 'must be a whole number'));
  return z.pipe(z.pipe(digits, z.transform(Number)), z.int().check(z.minimum(min), z.maximum(max)));
}

/** The query fields of a list. */
export const paging = {
  limit: z._default(wholeNumber(1, limits.pageSize), 100),
  cursor: z.optional(z.string().check(z.maxLength(8000))),
};

/** A cursor that holds a place in a list as JSON. */
export function encodeCursor(place: object): string {
  return Buffer.from(JSON.stringify(place)).toString('base64url');
}

/** `what` completes the error's sentence, as in "the cursor of an export". */
export function decodeCursor<Place>(schema: z.ZodMiniType<Place>, cursor: string, what: string): Place {
  try {
    return schema.parse(JSON.parse(Buffer.from(cursor, 'base64url').toString()));
  } catch {
    throw new BatonError('invalid-cursor', `query.cursor: is not ${what}`);
  }
}

/** A number of seconds to wait. A number above the limit is lowered to the limit. */
export function waitSeconds(byDefault: number): z.ZodMiniType<number, string | undefined> {
  const seconds = z.string().check(z.regex(/^\d+(\.\d+)?$/, 'must be a number of seconds'));
  return z._default(
    z.pipe(
      seconds,
      z.transform((text) => Math.min(Number(text), limits.waitSeconds)),
    ),
    byDefault,
  );
}

export const isoTime = z.iso.datetime({ offset: true, error: 'must be an ISO 8601 time with a zone' });

/** A key or an id, for `checkedKey`. */
export const keyInput = z.union(
  [z.string(), z.number()],
  'must be text, or a whole number of up to 15 digits',
);

const timeText = z.string().check(z.refine((text) => !Number.isNaN(timeIn(text)), `must be ${TIME_FORMS}`));

/** A date or a time, as epoch milliseconds. */
export const lowerBound = z.pipe(
  timeText,
  z.transform((text: string) => timeIn(text)),
);

/** Like `lowerBound`, but a date stands for the end of its day. */
export const upperBound = z.pipe(
  timeText,
  z.transform((text: string) => timeIn(throughDay(text))),
);
