import { isDeepStrictEqual } from 'node:util';
import { PermanentError } from '../../model/errors.ts';
import type { MessageType } from '../../model/messages.ts';
import type { AnyPersonal } from '../../model/personal.ts';
import { aboutOf } from '../log/entries.ts';
import { distinct } from '../ports/distinct.ts';
import { failureOf } from '../ports/error-text.ts';
import { digest } from '../store/keys.ts';
import { copyIfJson } from './copy.ts';
import { declaredFields } from './declared.ts';
import { upcastToStore } from './upcast.ts';
import { checkedKey, keyIn, parse, storableAs } from './values.ts';

/** What every stored copy of an event or a command has. */
export interface Versioned {
  readonly type: string;
  readonly version: number;
  readonly data: unknown;
  /** The digests of the subjects that have been erased from it. */
  readonly erasedFor?: readonly string[];
}

/** Stands for a subject wherever Baton stores one, because a subject may be an email address. */
export function subjectDigest(subject: string): string {
  return digest('subject', subject);
}

/** The subjects in a message's parsed data. */
function subjectsIn({ subject }: AnyPersonal, parsed: unknown, path: string): string[] {
  let found: unknown;
  try {
    found = typeof subject === 'function' ? subject(parsed as never) : Object(parsed)[subject];
  } catch (cause) {
    const message = `The subject in ${path}: its function failed: ${failureOf(cause).message.slice(0, 300)}`;
    throw new PermanentError('invalid-subject', message, { cause });
  }
  const given = (Array.isArray(found) ? found : [found]).filter(
    (one) => one !== undefined && one !== null && one !== '',
  );
  return distinct(given.map((one) => checkedKey(one, `The subject in ${path}`)));
}

/** An upcaster may return anything, but nearly all data is JSON, which is much quicker to copy. */
function copyOf(data: unknown): unknown {
  return copyIfJson(data) ?? structuredClone(data);
}

function currentData(type: MessageType, { version, data }: Versioned): unknown {
  return upcastToStore(type, { version, data }).data;
}

/**
 * The subjects of a stored message. Data that no longer passes its upcasters or its schema still belongs to somebody,
 * so `subject` is then tried on the data as it is stored.
 */
export function subjectsOf(type: MessageType, personal: AnyPersonal, message: Versioned): string[] {
  const readings = [
    () => parse(type.schema, copyOf(currentData(type, message)), 'data'),
    () => currentData(type, message),
    () => message.data,
  ];
  for (const read of readings) {
    try {
      return subjectsIn(personal, read(), 'data');
    } catch {}
  }
  return [];
}

/** The `about` of a message that another app has stored, which cannot be refused any more. */
export function aboutStored(type: MessageType, message: Versioned): string | undefined {
  const subjects = type.personal ? subjectsOf(type, type.personal, message) : [];
  return subjects.length > 0 ? aboutOf(subjects) : undefined;
}

/**
 * Runs `erase` on data of the current version, and checks its result. `key` is the key that the message is stored under.
 * The data of a new message is known to give that key.
 */
function erasedData(
  type: MessageType,
  personal: AnyPersonal,
  data: unknown,
  { subject, key, isNew }: { subject: string; key?: string; isNew?: boolean },
): unknown {
  let result: { data: unknown; parsed: unknown };
  try {
    result = storableAs(type.schema, personal.erase(copyOf(data), subject), 'data');
  } catch (cause) {
    const message = `${type.type}: \`personal.erase\` must return data that passes the schema: ${failureOf(cause).message.slice(0, 300)}`;
    throw new PermanentError('invalid-erasure', message, { cause });
  }
  if (key !== undefined && changesKey(type, { data, key, subject, isNew }, result.parsed, personal)) {
    throw new PermanentError(
      'personal-key',
      `${type.type}: \`personal.erase\` changes the key, and a key cannot be erased. Key the log by an id that says nothing about the person, such as a UUID, and leave that id as it is in \`erase\`.`,
    );
  }
  return result.data;
}

/**
 * The `about` of a new message. It throws if the message could not be erased later, so that the app is corrected before
 * the message is stored.
 */
export function checkedAbout(
  type: MessageType,
  personal: AnyPersonal,
  { data, parsed, key }: { data: unknown; parsed: unknown; key: string },
  path: string,
): string | undefined {
  const subjects = subjectsIn(personal, parsed, path);
  const subject = subjects.includes(key) ? key : subjects[0];
  if (subject === undefined) return undefined;
  erasedData(type, personal, data, { subject, key, isNew: true });
  return aboutOf(subjects);
}

function changesKey(
  type: MessageType,
  { data, key, subject, isNew }: { data: unknown; key: string; subject: string; isNew?: boolean },
  erased: unknown,
  personal: AnyPersonal,
): boolean {
  // The sender gives the key of a type that declares none, and may have given the subject itself.
  if (!type.keyOf) return key === subject && !subjectsIn(personal, erased, 'data').includes(subject);
  const keyOf = (read: () => unknown): string | undefined => {
    try {
      return keyIn(type, read(), 'data');
    } catch {
      return undefined;
    }
  };
  const before = isNew ? key : (keyOf(() => parse(type.schema, copyOf(data), 'data')) ?? key);
  return keyOf(() => erased) !== before;
}

/** The message with the subject of this digest erased, or undefined if there is nothing of theirs left in it. */
export function erasedMessage<M extends Versioned>(
  type: MessageType,
  message: M,
  { digest: wanted, key }: { digest: string; key?: string },
): M | undefined {
  const { personal } = type;
  const subject =
    personal && subjectsOf(type, personal, message).find((one) => subjectDigest(one) === wanted);
  return personal && subject !== undefined
    ? withoutSubject(type, personal, message, { subject, key })
    : undefined;
}

/**
 * For each subject of a message, the data that erasing that subject would leave, in the current version and without
 * repeats.
 */
export function erasedFormsOf(type: MessageType, message: Versioned): unknown[] {
  const { personal } = type;
  if (!personal) return [];
  const forms = subjectsOf(type, personal, message).flatMap(
    (subject) => withoutSubject(type, personal, message, { subject }) ?? [],
  );
  return [...new Map(forms.map(({ data }) => [JSON.stringify(data), data])).values()];
}

function withoutSubject<M extends Versioned>(
  type: MessageType,
  personal: AnyPersonal,
  message: M,
  { subject, key }: { subject: string; key?: string },
): M | undefined {
  const wanted = subjectDigest(subject);
  if (message.version > type.version)
    throw new Error(`${type.type} has version ${message.version}, and this code knows up to ${type.version}`);
  // A field that the schema does not declare is stored all the same, and `erase` cannot know of it.
  const erase = (data: unknown): unknown =>
    declaredFields(type.schema, erasedData(type, personal, data, { subject, key }));
  const data = erase(currentData(type, message));
  if (message.version === type.version && isDeepStrictEqual(data, message.data)) return undefined;
  // `erase` may have been improved since the first time. An `erase` that changes its own result again, such as a hash,
  // runs only once.
  if (message.erasedFor?.includes(wanted) && !isDeepStrictEqual(erase(data), data)) return undefined;
  return {
    ...message,
    version: type.version,
    data,
    erasedFor: distinct([...(message.erasedFor ?? []), wanted]),
  };
}
