// What publishing stores: claims on ids, staged requests and their notices, and the notes of queued commands.
// Deployed stages hold these items, so the keys and the field names are frozen. See docs/stored-format.md.

import type { Entry, OutboxMessage } from '../log/entries.ts';
import type { Item, ItemKey } from '../ports/ports.ts';
import { digest, type LogId, partitions, sortable } from '../store/keys.ts';

/** Entries from outside that are stored together or not at all. Usually that is one event. A staged request stores these. */
export interface Publication {
  /** With a claim, the publication is stored only once, however often it is sent. */
  readonly claim?: Claim;
  readonly copies: readonly { readonly log: LogId; readonly entry: Entry }[];
  /** The inbox messages that deliver its delayed events. The field keeps its stored name. */
  readonly letters?: readonly OutboxMessage[];
  /** A command is deduplicated by its id, so it needs no claim. */
  readonly command?: OutboxMessage & { readonly id: string };
  /** It also counts as a repeat if the first use of its id had other data, but the same type and key. */
  readonly keepsFirst?: boolean;
  /** Set for a type with earlier versions, since the first use of its id may have had one. */
  readonly earlier?: EarlierVersions;
}

/** A staged request loses these functions when it is stored, and its repeats are found before that. */
export interface EarlierVersions {
  /** Whether a stored message has this publication's data once it is upcast. */
  isUpcastFrom?(stored: Entry): boolean;
  /** The fingerprint that the claim would have with other data. */
  fingerprintWith?(data: unknown): string;
}

/** Reserves an id for ever. */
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
  /** The place of the first copy in each log. */
  readonly places: readonly (LogId & { readonly sequence: number })[];
}

export function claimKey({ scope, id }: Pick<Claim, 'scope' | 'id'>): ItemKey {
  return { pk: partitions.knownId(scope, id), sk: '-' };
}

/** An export cannot find a request's claim from any event, so such claims are listed in 16 index partitions. */
export function claimIndexes({ scope, id }: Pick<Claim, 'scope' | 'id'>): Item['indexes'] {
  if (scope !== 'request') return undefined;
  const sort = digest(id);
  return [{ partition: requestIndex(sort.slice(0, 1))[1], sort }];
}

export const REQUEST_SHARDS: readonly string[] = [...'0123456789abcdef'];

export function requestIndex(shard: string): readonly [0, string] {
  return [0, `ids#request#${shard}`];
}

/** The inbox key of a claimed publication's delayed event, so that the event can be found by its id. */
export function inboxKeyOfClaim(id: string, index = 0): string {
  return digest('claim', id, index);
}

export interface Notice {
  readonly key: ItemKey;
  readonly types: readonly string[];
}

export interface StoredNotice {
  readonly types: readonly string[];
  /** When the last part was in its log. */
  readonly finishedAt?: number;
}

export function noticeKey(time: number, job: string): ItemKey {
  return { pk: partitions.stagedWaits, sk: `${sortable(time, 14)}.${job}` };
}

export const STORE_REQUEST = 'store-request';

/** The parameters of the job that publishes a staged request. */
export interface StagedParams {
  readonly request: ItemKey;
  /** Staged requests of the same sender that were unfinished when this one came. */
  readonly earlier: readonly ItemKey[];
  readonly notice?: Notice;
}

export function requestKey(source: string, place: number, job: string): ItemKey {
  return { pk: partitions.requests(source), sk: `${sortable(place)}.${job}` };
}

/** The last command for one key of an aggregate whose sender got no reply, and when that was. */
export interface LastQueued {
  readonly id: string;
  readonly at: number;
}

export function lastQueuedPartition(handler: string, name: string): string {
  return `queued#${handler}#${name}`;
}

export function lastQueuedKey({ to, target }: OutboxMessage): ItemKey {
  return { pk: lastQueuedPartition(to, digest(target.key)), sk: '-' };
}
