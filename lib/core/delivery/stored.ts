// What delivery stores: progress items, outbox logs, replies, corrections and incidents.
// Deployed stages hold these items, so the keys and the field names are frozen. See docs/stored-format.md.

import type { Refusal } from '../../model/messages.ts';
import type { CursorId } from '../log/wake.ts';
import type { Failure } from '../ports/error-text.ts';
import type { ItemKey } from '../ports/ports.ts';
import type { SubscriberPlan } from '../runtime/plan.ts';
import { digest, type LogId, partitions, sortable, streams } from '../store/keys.ts';
import { type IndexPartition, TIME_SHARDS } from '../store/shards.ts';

/** The key of progress that has an item to itself, rather than a place in a view's row or in a log. */
export function progressItemKey(id: CursorId): ItemKey {
  return { pk: partitions.progress(id.subscriber, id), sk: id.branch ?? '-' };
}

/** The positions of several side cursors on one log. Null says that a cursor has moved to an item of its own. */
export type SharedPositions = Readonly<Record<string, number | null>>;

/** The body of that item: what the cursors' consumer keeps with their positions, under the same names. */
export type SharedNotes = Readonly<Record<string, unknown>>;

/** One partition holds the items of a whole stream, so that a consistent read can list the logs that have progress. */
export function sharedProgressKey(owner: string, { stream, key }: LogId): ItemKey {
  return { pk: `progress#${owner}#${stream}`, sk: key };
}

export function sharedEntryName({ subscriber, branch }: Pick<CursorId, 'subscriber' | 'branch'>): string {
  return `${subscriber}#${branch}`;
}

/** The log whose commits hold the messages that a subscriber sends while it handles the log of `id`. */
export function outboxOf(id: CursorId): LogId {
  // An outbox can have an outbox of its own, so without the digest the key would grow with each hop.
  const key = streams.isInternal(id.stream) ? digest(id.stream, id.key) : `${id.stream}/${id.key}`;
  return { stream: streams.outbox(id.subscriber), key };
}

/** The cursor whose progress or corrections are in this partition. Only the log's key can contain a `#`. */
export function cursorOfPartition(pk: string): CursorId {
  const [, subscriber = '', stream = '', ...key] = pk.split('#');
  return { subscriber, stream, key: key.join('#') };
}

/** The stored answer to an awaited inbox message. */
export type Reply = (
  | {
      readonly result: unknown;
      /** For a signed-in caller of a processor: the first logs that got the command's events, for reading them back. */
      readonly logs?: readonly LogId[];
      /** An erasure has replaced the result. */
      readonly erased?: true;
    }
  | { readonly refusal: Refusal }
) & {
  /** In an app with `personal`, if the handler has `reads`: the `readHash` of each state and row that it quotes. */
  readonly read?: readonly string[];
  /** The `keyedBy` of each view across logs that it quotes. Once that changes, the hash of a row leads nowhere. */
  readonly keyedBy?: readonly string[];
  /** Beside `read`: those of its words that the handler had seen nowhere, in capitals. They are no quotes. */
  readonly ownWords?: readonly string[];
  /** In an app with `personal`, if an aggregate has replied: the sequence of the last event in the state that it saw. */
  readonly sequence?: number;
};

/** Replaces or discards an event for one subscriber, also in its replays and rebuilds. The event itself never changes. */
export interface Correction {
  readonly position: number;
  /** An event's corrections are numbered from 1, and the latest one applies. */
  readonly number: number;
  /** Without a replacement, the event is discarded. */
  readonly replacement?: { readonly version: number; readonly data: unknown };
  /** The digests of the subjects that have been erased from the replacement. */
  readonly erasedFor?: readonly string[];
  /** A person, or the repair delegate. */
  readonly by: string;
  readonly rule?: string;
  readonly reason?: string;
  readonly time: string;
}

export function correctionKey(cursor: CursorId, { position, number }: Correction): ItemKey {
  return {
    pk: partitions.corrections(cursor.subscriber, cursor),
    sk: `${sortable(position)}.${sortable(number, 6)}`,
  };
}

export type IncidentStatus = 'open' | 'resolved';

export interface Resolution {
  readonly action: 'retry' | 'edit' | 'discard';
  readonly by: string;
  readonly reason?: string;
  readonly time: string;
  /** The job that did it, for a decision on many incidents. */
  readonly job?: string;
}

/** A failure that retries and repair did not solve. It refers to its event, which may be large, and never expires. */
export interface IncidentRecord {
  readonly id: string;
  /** The cursor that it holds. The field keeps the name under which it is stored. */
  readonly lane: CursorId;
  readonly input: SubscriberPlan['input'];
  readonly position: number;
  readonly slot: string;
  readonly type: string;
  /** The number of the correction that the event had when it failed. */
  readonly correction?: number;
  readonly error: Failure;
  /** Equal for incidents of one subscriber whose errors differ only in their values. */
  readonly cause: string;
  readonly attempts: number;
  readonly openedAt: number;
  readonly resolution?: Resolution;
}

export function incidentKey(id: string): ItemKey {
  const split = id.lastIndexOf('~');
  return { pk: partitions.incidents(id.slice(0, Math.max(split, 0))), sk: id.slice(split + 1) || '-' };
}

export function incidentId({ pk, sk }: ItemKey): string {
  return `${pk.slice(partitions.incidents('').length)}~${sk}`;
}

/** The index and the partition that list incidents, oldest first. */
export function incidentIndex(
  status: IncidentStatus,
  by: { subscriber?: string; cause?: string } = {},
): IndexPartition {
  if (by.cause) return [2, `incidents#${status}#${by.cause}`, TIME_SHARDS];
  if (by.subscriber) return [1, `incidents#${status}#${by.subscriber}`, TIME_SHARDS];
  return [0, `incidents#${status}`, TIME_SHARDS];
}

/** The index and the partition that list the incidents of all subscribers on one log, for an erasure. */
export function incidentsOfLog({ stream, key }: LogId): [number, string] {
  return [3, `incidents#log#${digest(stream, key)}`];
}

/** The key includes the cause so that incidents can be counted by cause from the index alone. */
export function incidentSortKey({ id, openedAt, cause }: IncidentRecord): string {
  return `${sortable(openedAt, 14)}.${incidentKey(id).sk}.${cause}`;
}

/** The latest reconciliation of one subscriber, or of all. */
export interface Reconciling {
  readonly job: string;
  /** The job makes a whole pass that starts after this time. */
  readonly askedAt: number;
}

export function reconcilingKey(subscriber = '-'): ItemKey {
  return { pk: 'job#reconciling', sk: subscriber };
}
