import stringify from 'safe-stable-stringify';
import { BatonError } from '../../model/errors.ts';
import type { AnyEvent, Key, SendOptions } from '../../model/messages.ts';
import { address } from '../contracts/address.ts';
import { checkedKey } from '../contracts/values.ts';
import { type Entry, entryOf, type OutboxMessage } from '../log/entries.ts';
import { placeOfId } from '../log/envelope.ts';
import type { Item, ItemKey } from '../ports/ports.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { newToken } from '../store/items.ts';
import { digest, type LogId, partitions } from '../store/keys.ts';

/** Entries from outside that are stored together or not at all. As a rule, one event. */
export interface Publication {
  /** Makes it count once, for good. */
  readonly claim?: Claim;
  readonly copies: readonly { readonly log: LogId; readonly entry: Entry }[];
  /** What is to be delivered later. */
  readonly letters?: readonly OutboxMessage[];
  /** A command counts once by its id, so it needs no claim. */
  readonly command?: OutboxMessage & { readonly id: string };
}

export interface Claim {
  /** `copy`: an event that reaches a topic later than its own request. `part`: a part of a request without a key. */
  readonly scope: 'event' | 'request' | 'copy' | 'part';
  readonly id: string;
  /** Tells a repeat from a different use of the same id. */
  readonly fingerprint: string;
}

/** What is stored for a claim. */
export interface Claimed {
  readonly fingerprint: string;
  /** Where the first copy in each log is. */
  readonly places: readonly (LogId & { readonly sequence: number })[];
}

/** The acknowledgement of a published event. An event that goes to several logs is stored as one copy in each. */
export interface Receipt {
  /** The id of the first copy. */
  readonly id: string;
  /** True if an event with this id had been stored already. */
  readonly duplicate: boolean;
  /** The ids of all copies. It is left out for a duplicate. */
  readonly ids?: readonly string[];
}

export function claimKey({ scope, id }: Pick<Claim, 'scope' | 'id'>): ItemKey {
  return { pk: partitions.knownId(scope, id), sk: '-' };
}

/** No event leads to a request's claim, so an export finds it in one of 16 partitions of the first index. */
export function claimIndexes({ scope, id }: Pick<Claim, 'scope' | 'id'>): Item['indexes'] {
  return scope === 'request' ? [{ partition: `ids#request#${digest(id)[0]}`, sort: digest(id) }] : undefined;
}

/** The same for equal values, whatever the order of their fields. */
export function fingerprintOf(content: unknown): string {
  return digest(stringify(content) ?? '');
}

export function idConflict({ scope, id }: Claim): BatonError {
  const what = scope === 'event' ? `id: ${JSON.stringify(id)}` : 'Idempotency-Key:';
  return new BatonError('id-conflict', `${what} was already used for other content`, {
    status: 409,
  });
}

/** An id that Baton made may come back from a caller, and may be longer than the caller's own. */
export function checkedId(id: unknown, path: string): string {
  return typeof id === 'string' && id.length < 1000 && placeOfId(id) ? id : checkedKey(id, path);
}

/** A declared event from outside, for its own log. `path` starts the field paths of errors. */
export function publicationOf(
  runtime: Runtime,
  type: AnyEvent,
  input: SendOptions & { readonly data: unknown; readonly id?: Key },
  { source = 'api', path = '' }: { source?: string; path?: string } = {},
): Publication {
  const given = input.id === undefined || input.id === null ? undefined : checkedId(input.id, `${path}id`);
  const context = { wiring: runtime.wiring, now: runtime.clock.now() };
  const send = address(context, type, input, { provenance: { source, hops: 0, id: given }, path });
  // A delayed event has no place yet to make an id of.
  const id =
    given ?? (send.notBefore === undefined ? undefined : `dly_${newToken(runtime)}${newToken(runtime)}`);
  const claim: Claim | undefined = id
    ? { scope: 'event', id, fingerprint: fingerprintOf([send.type, send.target.key, send.data]) }
    : undefined;
  if (send.notBefore !== undefined) return { claim, copies: [], letters: [{ ...send, id }] };
  return { claim, copies: [{ log: send.target, entry: entryOf(send) }] };
}
