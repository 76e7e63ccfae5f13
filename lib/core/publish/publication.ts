import { isDeepStrictEqual } from 'node:util';
import stringify from 'safe-stable-stringify';
import { BatonError } from '../../model/errors.ts';
import type { AnyEvent, Key, MessageType, SendOptions } from '../../model/messages.ts';
import { address } from '../contracts/address.ts';
import { upcastToStore } from '../contracts/upcast.ts';
import { checkedKey, storableAs } from '../contracts/values.ts';
import { type Entry, entryOf, type OutboxMessage } from '../log/entries.ts';
import { placeOfId } from '../log/envelope.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { newLongToken } from '../store/items.ts';
import { digest } from '../store/keys.ts';
import type { Claim, EarlierVersions, Publication } from './stored.ts';

/** The acknowledgement of a published event. An event that goes to several logs is stored as one copy in each. */
export interface Receipt {
  /** The id of the first copy. */
  readonly id: string;
  /** True if an event with this id had been stored already. */
  readonly duplicate: boolean;
  /** The ids of all copies. It is left out for a duplicate. */
  readonly ids?: readonly string[];
}

/** The same for equal values, whatever the order of their fields. */
export function fingerprintOf(content: unknown): string {
  return digest(stringify(content) ?? '');
}

export function idConflict({ scope, id }: Pick<Claim, 'scope' | 'id'>): BatonError {
  const what = scope === 'event' ? `id: ${JSON.stringify(id)}` : 'Idempotency-Key:';
  return new BatonError('id-conflict', `${what} was already used for other content`, { status: 409 });
}

export function inboxMessagesOf({ letters = [], command }: Publication): readonly OutboxMessage[] {
  return command ? [command] : letters;
}

/** An id that Baton made may come back from a caller, and may be longer than the caller's own. */
export function checkedId(id: unknown, path: string): string {
  return typeof id === 'string' && id.length < 1000 && placeOfId(id) ? id : checkedKey(id, path);
}

/** Validates a declared event from outside and addresses it to its log. `path` prefixes field names in errors. */
export function publicationOf(
  runtime: Runtime,
  type: AnyEvent,
  input: SendOptions & { readonly data: unknown; readonly id?: Key },
  { source = 'api', path = '' }: { source?: string; path?: string } = {},
): Publication {
  const given = input.id === undefined || input.id === null ? undefined : checkedId(input.id, `${path}id`);
  const context = { wiring: runtime.wiring, now: runtime.clock.now() };
  const send = address(context, type, input, { provenance: { source, hops: 0, id: given }, path });
  // An id is normally made from the event's place in its log, which a delayed event does not have yet.
  const id = given ?? (send.notBefore === undefined ? undefined : `dly_${newLongToken(runtime)}`);
  const fingerprintWith = (data: unknown): string => fingerprintOf([send.type, send.target.key, data]);
  const claim: Claim | undefined = id
    ? { scope: 'event', id, fingerprint: fingerprintWith(send.data) }
    : undefined;
  const earlier = claim && earlierVersions(type, send.data, fingerprintWith);
  if (type.remote) assertStandsIn(runtime, type.remote, send, path);
  if (send.notBefore !== undefined) return { claim, earlier, copies: [], letters: [{ ...send, id }] };
  return { claim, earlier, copies: [{ log: send.target, entry: entryOf(send) }] };
}

/** A sender may repeat a message after a deploy has raised its version, and must then send it in the new shape. */
export function earlierVersions(
  type: MessageType,
  data: unknown,
  fingerprintWith?: EarlierVersions['fingerprintWith'],
): EarlierVersions | undefined {
  function isUpcastFrom({ version, data: old }: Entry): boolean {
    if (version >= type.version) return false;
    try {
      const upcast = upcastToStore(type, { version, data: old }).data;
      return isDeepStrictEqual(storableAs(type.schema, upcast, 'data').data, data);
    } catch {
      return false;
    }
  }

  return type.version > 1 ? { isUpcastFrom, fingerprintWith } : undefined;
}

function assertStandsIn(
  { settings }: Runtime,
  { app, type }: NonNullable<AnyEvent['remote']>,
  { notBefore }: OutboxMessage,
  path: string,
): void {
  if (!settings.standsInFor?.includes(app)) {
    const message = `${path}type: ${type} belongs to the app ${app}. Publish it there.`;
    throw new BatonError('remote-event', message, { status: 403 });
  }
  if (notBefore !== undefined)
    throw new BatonError(
      'remote-event',
      `${path}deliverAt: an event that stands in for ${app} cannot be delayed`,
    );
}
