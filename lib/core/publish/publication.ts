import stringify from 'safe-stable-stringify';
import { BatonError } from '../../model/errors.ts';
import type { AnyEvent, Key, SendOptions } from '../../model/messages.ts';
import { address } from '../contracts/address.ts';
import { checkedKey } from '../contracts/values.ts';
import { entryOf, type OutboxMessage } from '../log/entries.ts';
import { placeOfId } from '../log/envelope.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { newLongToken } from '../store/items.ts';
import { digest } from '../store/keys.ts';
import type { Claim, Publication } from './stored.ts';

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
  const claim: Claim | undefined = id
    ? { scope: 'event', id, fingerprint: fingerprintOf([send.type, send.target.key, send.data]) }
    : undefined;
  if (type.remote) assertStandsIn(runtime, type.remote, send, path);
  if (send.notBefore !== undefined) return { claim, copies: [], letters: [{ ...send, id }] };
  return { claim, copies: [{ log: send.target, entry: entryOf(send) }] };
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
