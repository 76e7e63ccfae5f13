const ISO_TIME = /^\d{4}-\d\d-\d\d(T\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d))?$/;

/**
 * Parses an ISO 8601 time to epoch milliseconds. A date alone is the start of that day in UTC. Anything else gives
 * NaN, including a time without a zone, which is ambiguous.
 */
export function timeIn(value: unknown): number {
  if (typeof value !== 'string') return Number.NaN;
  // A plus that was typed into a query string arrives as a space.
  const text = value.replace(/ (?=\d\d:\d\d$)/, '+');
  const day = text.slice(0, 10);
  return ISO_TIME.test(text) && new Date(day).toJSON()?.startsWith(day) ? Date.parse(text) : Number.NaN;
}

const ENDS_IN_ZONE =
  /:\d\d(\.\d+)? ?(Z|(GMT|UTC?)([+-]\d\d:?\d\d)?|[ECMP][SD]T|[+-]\d\d(:?\d\d)?)( \([^()]*\))?$/i;

/** Like `timeIn`, but also takes the other forms that `Date` reads, such as HTTP's and SQL's, if they name a zone. */
export function zonedTimeIn(text: string): number {
  return !ISO_TIME.test(text) && ENDS_IN_ZONE.test(text) ? Date.parse(text) : timeIn(text);
}

const DATE = /^\d{4}-\d\d-\d\d$/;

/** A date alone stands for its whole day in UTC, so as an upper bound it is the day's last millisecond. */
export function throughDay(time: unknown): unknown {
  return typeof time === 'string' && DATE.test(time) ? `${time}T23:59:59.999Z` : time;
}

export const TIME_FORMS = 'an ISO 8601 date, or a time with a zone';
