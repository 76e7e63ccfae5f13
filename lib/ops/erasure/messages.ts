// Erases one subject from the messages that commits, staged requests and exports hold.

import {
  byType,
  erasedMessage,
  storable,
  subjectDigest,
  subjectsOf,
  type Versioned,
} from '../../core/contracts/index.ts';
import type { Reply } from '../../core/delivery/index.ts';
import { ERASED_TEXT } from '../../core/erasure/index.ts';
import type { Content, Entry, OutboxMessage } from '../../core/log/index.ts';
import { distinct, failureOf } from '../../core/ports/index.ts';
import type { App } from '../../model/app.ts';
import type { Caller } from '../../model/auth.ts';
import { PermanentError } from '../../model/errors.ts';
import type { MessageType } from '../../model/messages.ts';
import { remoteName } from '../../model/share.ts';
import { withoutOthers } from './others.ts';
import type { Scope } from './stored.ts';

/** The types that declare `personal`, by name. */
export type PersonalTypes = ReadonlyMap<string, MessageType>;

export function personalTypes({ messages }: App): PersonalTypes {
  return byType(messages.flatMap(({ type }) => (type.personal ? [type] : [])));
}

/** The digests of those whom a message is about, or was. */
function digestsOf(types: PersonalTypes, message: Versioned): string[] {
  const type = types.get(message.type);
  const subjects = type?.personal ? subjectsOf(type, type.personal, message) : [];
  return distinct([...subjects.map(subjectDigest), ...(message.erasedFor ?? [])]);
}

type Sent = Versioned & { readonly caller?: Caller };

/** The digest of the caller who sent a command through `/me`, if one did. */
export function senderOf({ caller }: Sent): string[] {
  return caller && caller.id !== ERASED_TEXT ? [subjectDigest(caller.id)] : [];
}

/** The digests of everyone whose erasure may change a message. */
export function peopleIn(types: PersonalTypes, message: Sent): string[] {
  return distinct([...digestsOf(types, message), ...senderOf(message)]);
}

type AnyEntry = Entry & Partial<OutboxMessage>;

/** An entry, with the command that caused it and the message that stands ready for its refusal. */
export function partsOf(entry: AnyEntry): Sent[] {
  return [
    entry,
    ...(entry.command ? [entry.command] : []),
    ...(entry.onRefusal ? partsOf(entry.onRefusal) : []),
  ];
}

/** Each function returns the very value that it was given if that holds nothing more of the subject. */
export interface Redactor {
  concerns(message: Versioned): boolean;
  /** What is left of a caller who is the subject. Undefined for any other. */
  caller(caller: Caller): Caller | undefined;
  /** `key` is the key that the message is stored under. */
  message<M extends Versioned>(message: M, key?: string): M;
  entry<E extends AnyEntry>(entry: E, logKey?: string): E;
  content(content: Content, logKey?: string): Content;
  reply(type: string, reply: Reply): Reply;
  /** For the subject's export, this removes what a message holds of other people instead. */
  exported<M extends Versioned>(message: M): M;
}

/** It leaves alone the messages in which the subject's id may mean somebody else. With `from`, the id is that owner's. */
export function redactor(types: PersonalTypes, digest: string, from?: Scope): Redactor {
  function concerns(message: Versioned & Pick<Entry, 'occurredAt'>): boolean {
    return isInScope(message) && digestsOf(types, message).includes(digest);
  }

  function isInScope({ type, occurredAt = 0 }: Versioned & Pick<Entry, 'occurredAt'>): boolean {
    const declared = types.get(type);
    if (!from) return declared?.remote?.sameSubjects !== false;
    // A copy may have the owner's erased data although this app's contracts lack `personal`.
    const isTheirs = declared ? declared.remote?.app === from.app : type.startsWith(remoteName(from.app, ''));
    return isTheirs ? occurredAt <= from.until : from.sameSubjects === true && !declared?.remote;
  }

  function message<M extends Sent>(given: M, key?: string): M {
    const type = types.get(given.type);
    if (!type || !concerns(given)) {
      const left = given.caller && senderOf(given).includes(digest) && caller(given.caller);
      return left ? { ...given, caller: left } : given;
    }
    // A copy that is too new for this app's contracts gets the owner's erased data instead.
    if (from && type.remote && given.version > type.version) return given;
    const erased = erasedMessage(type, given, { digest, key }) ?? given;
    const left = erased.caller && caller(erased.caller, erased);
    if (!left || left === erased.caller) return erased;
    return { ...erased, caller: left, erasedFor: distinct([...(erased.erasedFor ?? []), digest]) };
  }

  /** Only the id stays. If that is the subject, it stays only where `erase` has left it in the command's own data. */
  function caller(given: Caller, command?: Versioned): Caller | undefined {
    if ((from && !from.sameSubjects) || !namesSubject(given)) return undefined;
    const isKept =
      !namesSubject(given.id) ||
      (command && digestsOf(types, { ...command, erasedFor: [] }).includes(digest));
    return isKept && Object.keys(given).length === 1 ? given : { id: isKept ? given.id : ERASED_TEXT };
  }

  function namesSubject(value: unknown): boolean {
    if (typeof value === 'object' && value !== null) return Object.values(value).some(namesSubject);
    return (
      (typeof value === 'string' || typeof value === 'number') && subjectDigest(String(value)) === digest
    );
  }

  function entry<E extends AnyEntry>(given: E, logKey?: string): E {
    const key = (given.target ?? given.origin)?.key ?? logKey;
    const own = message(given, key);
    const command = given.command && message(given.command, key);
    const onRefusal = given.onRefusal && entry(given.onRefusal);
    return command === given.command && onRefusal === given.onRefusal ? own : { ...own, command, onRefusal };
  }

  function content(given: Content, logKey?: string): Content {
    const events = mapped(given.events, (event) => entry(event, logKey));
    const sends = mapped(given.sends, (send) => entry(send));
    return events === given.events && sends === given.sends ? given : { events, sends };
  }

  function reply(type: string, given: Reply): Reply {
    if ('refusal' in given) {
      const { code, detail } = given.refusal;
      return detail === code || detail === ERASED_TEXT ? given : { refusal: { code, detail: ERASED_TEXT } };
    }
    if (given.erased || given.result === null) return given;
    try {
      const result = types.get(type)?.personal?.eraseResult?.(structuredClone(given.result));
      return { ...given, result: storable(result ?? null, 'result'), ownWords: undefined, erased: true };
    } catch (cause) {
      const why = failureOf(cause).message.slice(0, 300);
      throw new PermanentError('invalid-erasure', `${type}: \`personal.eraseResult\` failed: ${why}`, {
        cause,
      });
    }
  }

  function exported<M extends Versioned>(given: M): M {
    const type = types.get(given.type);
    return (type && withoutOthers(type, given, digest)) ?? given;
  }

  return { concerns, caller, message, entry, content, reply, exported };
}

/** Like `map`, but returns the list itself if no item has changed. */
export function mapped<T>(list: readonly T[], change: (item: T) => T): readonly T[] {
  const changed = list.map((item) => change(item));
  return changed.every((item, index) => item === list[index]) ? list : changed;
}
