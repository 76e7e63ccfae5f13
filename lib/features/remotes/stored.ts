// What a reader stores for each app that it reads. See docs/stored-format.md.
//
//   remote#<app>                 a Link, and the ErasedEvents that no erasure has taken yet
//   registry#remotes             the PersonalTypes
//   log#<app>.<stream>#<key>     the copies of that app's events, as ordinary logs
//   copies#<app>.<stream>#<key>  what leads to those copies from a correlation id, or from an id that a caller chose

import type { Commit } from '../../core/log/index.ts';
import type { FeedEvent, ItemKey, Ports } from '../../core/ports/index.ts';
import { digest, type LogId, readRecord, type Stored } from '../../core/store/index.ts';

/** How far this app has read another. Writing it also sets the timer for the next request. */
export interface Link {
  /** The owner's word for the place in its feed. Without one, the feed is read from its start. */
  readonly position?: string;
  /** When the timer is due, in epoch milliseconds. */
  readonly due: number;
  /** When the owner last answered, and what it then said was still to come. */
  readonly pulledAt?: number;
  readonly pending?: number;
  readonly oldestPending?: string;
  /** How many requests in a row have failed, since when, and why the last one did. */
  readonly failures?: number;
  readonly failingSince?: number;
  readonly error?: string;
  /** The wanted types that the owner does not share, and the inbox key of the message whose incident says so. */
  readonly refused?: readonly string[];
  readonly notice?: string;
  /** The earlier notices, until their incidents are resolved. */
  readonly ended?: readonly string[];
  /** The types whose history has arrived behind newer events, and when the last of it did, until their views are rebuilt. */
  readonly late?: { readonly types: readonly string[]; readonly at: number };
}

export function linkKey(app: string): ItemKey {
  return { pk: `remote#${app}`, sk: '-' };
}

export function readLink(ports: Ports, app: string): Promise<Stored<Link> | undefined> {
  return readRecord<Link>(ports, linkKey(app));
}

/** The stream of each remote type that had `personal` at the last deploy. */
export type PersonalTypes = Readonly<Record<string, string>>;

export const personalTypesKey: ItemKey = { pk: 'registry#remotes', sk: '-' };

export function copiesPartition({ stream, key }: LogId): string {
  return `copies#${stream}#${key}`;
}

/** Holds the time of the event that had this id in the owner. */
export function chosenIdKey(log: LogId, id: string): ItemKey {
  return { pk: copiesPartition(log), sk: `id#${digest(id)}` };
}

/** Stands for a commit in the correlation index, for each of its flows but the first. */
export function flowPointerKey({ log, slot }: Commit, correlationId: string): ItemKey {
  return { pk: copiesPartition(log), sk: `flow#${slot}#${digest(correlationId)}` };
}

/** The commit that an entry of the correlation index stands for. */
export function listedCommitKey({ pk, sk }: ItemKey): ItemKey {
  if (!pk.startsWith('copies#')) return { pk, sk };
  return { pk: pk.replace('copies#', 'log#'), sk: sk.split('#')[1] ?? '' };
}

/** The type of the inbox message that fails for as long as the owner refuses a type. */
export const NOT_SHARED = 'baton.NotShared';

/** Asks the jobs function to retry the events that were too new for the code before the last deploy. */
export interface UpgradedMessage {
  readonly kind: 'remotes-upgraded';
  readonly nonce: string;
}

/** Asks the jobs function to rebuild the views that may have had an app's history out of order. */
export interface HistoryArrivedMessage {
  readonly kind: 'history-arrived';
  readonly app: string;
  /** The time in the link's `late`. */
  readonly at: number;
  readonly nonce: string;
}

/** Events from which the owner has erased the subject with this digest. */
export interface ErasedEvents {
  readonly digest: string;
  readonly events: readonly FeedEvent[];
}

export function erasedEventsKey(app: string, id: string): ItemKey {
  return { pk: linkKey(app).pk, sk: `erased#${id}` };
}

/** Tells the jobs function of new ErasedEvents. */
export interface ErasedInOwnerMessage {
  readonly kind: 'erased-in-owner';
  readonly app: string;
  readonly id: string;
}
