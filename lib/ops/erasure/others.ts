// Keeps other people's data out of a subject's export.

import { isDeepStrictEqual } from 'node:util';
import {
  declaredFields,
  erasedMessage,
  subjectDigest,
  subjectsOf,
  upcast,
  type Versioned,
} from '../../core/contracts/index.ts';
import type { MessageType } from '../../model/messages.ts';

/**
 * The message without the data of its other subjects, or undefined if it has none. A subject whose erasure would take some
 * of this person's data too counts as another name of theirs, such as an email address beside an id.
 */
export function withoutOthers<M extends Versioned>(
  type: MessageType,
  message: M,
  own: string,
): M | undefined {
  if (!type.personal || message.version > type.version) return undefined;
  const others = subjectsOf(type, type.personal, message)
    .map(subjectDigest)
    .filter((digest) => digest !== own);
  if (others.length === 0) return undefined;
  const whole = declaredFields(type.schema, upcast(type, message).data);
  const left = new Set(valuesIn(erasedMessage(type, message, { digest: own })?.data ?? whole));
  const theirs = valuesIn(whole).filter((value) => !left.has(value));
  let result = message;
  for (const digest of others) {
    const next = erasedMessage(type, result, { digest }) ?? result;
    const kept = new Set(valuesIn(next.data));
    if (theirs.every((value) => kept.has(value))) result = next;
  }
  return result === message || isDeepStrictEqual(result.data, whole) ? undefined : result;
}

function valuesIn(data: unknown): unknown[] {
  return typeof data === 'object' && data !== null ? Object.values(data).flatMap(valuesIn) : [data];
}
