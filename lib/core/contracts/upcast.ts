// Brings a stored message to the current version of its type.

import { isPlain } from '../../model/copy-of-plain.ts';
import { BatonError, isPermanent, PermanentError } from '../../model/errors.ts';
import type { Envelope, MessageType } from '../../model/messages.ts';
import { failureOf } from '../ports/error-text.ts';
import { copyOfStored } from './copy.ts';
import { parse } from './values.ts';

/** An envelope, or as much of one as it takes to read its data. */
type Message = Pick<Envelope, 'version' | 'data'> & Partial<Envelope>;

/** The envelope with its data in the type's current version. What is stored never changes. */
export function upcast<M extends Message>(type: MessageType | undefined, envelope: M): M {
  if (!type || envelope.version >= type.version) return envelope;
  let data = structuredClone(envelope.data);
  for (let version = envelope.version; version < type.version; version++) {
    const step = type.upcast[version];
    if (!step)
      throw new PermanentError('no-upcaster', `${type.type} has no upcaster from version ${version}`);
    try {
      data = step(data as never);
    } catch (cause) {
      if (isPermanent(cause)) throw cause;
      const message = `The upcaster of ${type.type} from version ${version} failed: ${failureOf(cause).message}`;
      throw new BatonError('upcast-failed', message, { cause, status: 500 });
    }
  }
  return { ...envelope, version: type.version, data };
}

/** The same, for data that will be stored. An upcaster may give a schema a date or a bigint, which a sender gives as text. */
export function upcastToStore<M extends Message>(type: MessageType, envelope: M): M {
  const current = upcast(type, envelope);
  return current === envelope ? envelope : { ...current, data: asSent(current.data) };
}

function asSent(value: unknown): unknown {
  if (typeof value === 'bigint') return String(value);
  if (typeof value !== 'object' || value === null) return value;
  // An invalid date has no text, and is left to be refused.
  if (value instanceof Date) return value.toJSON() ?? value;
  if (Array.isArray(value)) return value.map(asSent);
  if (!isPlain(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, asSent(field)]));
}

/**
 * The envelope for an API response. If upcasting fails, it is returned as stored, with the error, so that one bad
 * event does not fail a whole page.
 */
export function readable(
  type: MessageType | undefined,
  envelope: Envelope,
): Envelope & { readonly upcastError?: string } {
  try {
    return upcast(type, envelope);
  } catch (error) {
    return { ...envelope, upcastError: failureOf(error).message };
  }
}

/** The envelope as a handler gets it: upcast, validated, and copied so that the handler may change it. */
export function opened<M extends Message>(type: MessageType, envelope: M, path = 'data'): M {
  const { remote } = type;
  if (remote && envelope.version > type.version) {
    throw new PermanentError(
      'newer-version',
      `${remote.type} of the app ${remote.app} has version ${envelope.version}, and this app knows up to ${type.version}. Deploy it with newer contracts, and this key goes on by itself.`,
    );
  }
  if (envelope.version > type.version) {
    // Old code meets newer events during a deploy, so this error must be retried.
    throw new Error(
      `${type.type} has version ${envelope.version}, and this code knows up to ${type.version}`,
    );
  }
  const current = upcast(type, envelope);
  // Stored data is JSON, which is quicker to copy. An upcaster may return anything.
  const copy = current === envelope ? copyOfStored(current.data) : structuredClone(current.data);
  const data = parse(type.schema, copy, path, 'schema-mismatch');
  const event = { ...current, data, type: remote?.type ?? current.type };
  return current.caller ? { ...event, caller: structuredClone(current.caller) } : event;
}
