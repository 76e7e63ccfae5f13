// The validator backtracks without bound in some places, and one event must not hold the server.

import { dereference, format, type Schema } from '@cfworker/json-schema';
import stringify from 'safe-stable-stringify';
import { failureOf } from '../../../core/ports/index.ts';
import { withinTime } from '../../../core/runtime/index.ts';
import { topicLimits } from '../topic.ts';

// The validator's own expression for this format takes minutes to refuse a host name of 40 letters.
format.url = (text) =>
  /^(https?|ftp):\/\/[^\s/?#]{1,1000}([/?#]\S*)?$/i.test(text) &&
  URL.canParse(text) &&
  /\.[^.]/.test(new URL(text).hostname);

/** Whether the time that this schema takes can grow faster than the data. */
export function mayBeSlow(schema: unknown): boolean {
  return /"(pattern|patternProperties|uniqueItems|\$ref|\$dynamicRef|\$recursiveRef)":/.test(
    JSON.stringify(schema),
  );
}

/** Throws once the work has taken longer than a topic's check may. */
export function withinCheckTime<T>(work: () => T): T {
  try {
    return withinTime(topicLimits.checkSeconds * 1000, work);
  } catch (cause) {
    if (failureOf(cause).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw cause;
    const message = `it takes more than the limit of ${topicLimits.checkSeconds} second. Does a \`pattern\` backtrack?`;
    throw new Error(message, { cause });
  }
}

/** A copy of the schema that gives the same result for data without repeats. */
export function withoutUniqueItems<S>(schema: S): S {
  const copy = structuredClone(schema);
  for (const part of Object.values(dereference(copy as Schema)))
    if (typeof part === 'object' && part.uniqueItems === true) delete part.uniqueItems;
  return copy;
}

function someList(value: unknown, test: (list: unknown[]) => boolean): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return (Array.isArray(value) && test(value)) || Object.values(value).some((part) => someList(part, test));
}

export function hasLongList(value: unknown): boolean {
  return someList(value, (list) => list.length > topicLimits.uniqueItems);
}

/** Whether any list in the value has an item twice. Unlike the validator's comparison, it takes linear time. */
export function hasRepeats(value: unknown): boolean {
  return someList(value, (list) => new Set(list.map((item) => stringify(item))).size < list.length);
}
