// What erasure stores: the index of subjects, the record of each erasure, and the state of its job.
// Deployed stages hold these items, so the keys and the field names are frozen. See docs/stored-format.md.

import type { ItemKey } from '../../core/ports/index.ts';
import { digest, ERASURE_BLOBS, type LogId, sortable } from '../../core/store/index.ts';

/** A log that holds a message about a subject. For Baton's own logs, which many people can share, it is one commit. */
export interface Place extends LogId {
  readonly slot?: string;
}

export function placesPartition(subject: string): string {
  return `subject#${subject}#logs`;
}

export function placeKey(subject: string, { stream, key, slot = '' }: Place): ItemKey {
  return { pk: placesPartition(subject), sk: `${digest(stream, key)}.${slot}` };
}

export function blobsPartition(subject: string): string {
  return `subject#${subject}#blobs`;
}

/** Lists the inbox logs of the commands whose replies were made from the state or row with this `readHash`. */
export function repliesPartition(hash: string): string {
  return `erasure#replies#${hash}`;
}

/** Stands in place of that hash for the replies that do not say, or not yet, what their handlers have read. */
export const UNTRACED = 'untraced';

/** The replies of one aggregate's log sort as they were decided, so that one fold of the log passes them all. */
export function listedReplyKey(hash: string, { stream, key }: LogId, sentAt: number, sequence = 0): ItemKey {
  return {
    pk: repliesPartition(hash),
    sk: `${sortable(sentAt, 14)}.${sortable(sequence)}.${digest(stream, key)}`,
  };
}

/** A message that one subscriber has a correction for. */
export interface Corrected extends LogId {
  readonly subscriber: string;
  readonly position: number;
}

/** Lists the messages that only a correction has made about the subject. */
export function correctedPartition(subject: string): string {
  return `subject#${subject}#corrections`;
}

export function correctedKey(subject: string, { subscriber, stream, key, position }: Corrected): ItemKey {
  return { pk: correctedPartition(subject), sk: digest(subscriber, stream, key, position) };
}

export const INDEXING = 'erasure#index';

/** Which declarations the index is made for. A new `epoch` has everything indexed again. */
export interface Indexing {
  readonly declared: string;
  /** The digests of the ways in which messages get to runs, and to rows across logs. */
  readonly routes?: readonly string[];
  readonly epoch: string;
  /** Until this time, functions of the previous deploy may store messages without their `about`. */
  readonly settledAt: number;
}

export const indexingKey: ItemKey = { pk: INDEXING, sk: '-' };

/** How far one list of logs, commits or blobs has been indexed. */
export interface Mark {
  readonly epoch: string;
  readonly after: string;
  /** Whatever is stored from now on has a later time than this. */
  readonly time: number;
}

export function markKey(list: string): ItemKey {
  return { pk: INDEXING, sk: list };
}

/** It exists once no blob that 0.1.0 wrote for a record is in use. */
export const oldBlobsKey: ItemKey = { pk: 'erasure#upgrade', sk: '-' };

/** What stays of an erasure. */
export interface ErasureRecord {
  /** The id of its first job. */
  readonly id: string;
  readonly digest: string;
  readonly by: string;
  readonly requestedAt: string;
  readonly finishedAt?: string;
  /** Set if another app's erasure has started it. */
  readonly from?: Scope;
}

export const RECORDS = 'erasure#records';

export function recordKey(id: string): ItemKey {
  return { pk: RECORDS, sk: id };
}

export function recordBlob(id: string): string {
  return ERASURE_BLOBS + id;
}

export const ERASURE_JOB = 'erasure';

export interface ErasureParams {
  readonly digest: string;
  readonly dryRun: boolean;
  /** The erasure that this job applies again, after a restore or an import. */
  readonly again?: ErasureRecord;
  /** Set if another app's erasure has started this one. */
  readonly from?: FromOwner;
}

/** What an erasure in another app reaches here. */
export interface Scope {
  readonly app: string;
  /** When the owner erased the subject, or else the time of the latest event that it erased. The copies of later events stay. */
  readonly until: number;
  /** It also reaches this app's own messages about the subject. */
  readonly sameSubjects?: boolean;
}

export interface FromOwner extends Scope {
  /** The id of the record that has the erased events, until the job's first step has taken them. */
  readonly events?: string;
  /** The types whose contracts are too old to erase all that the owner did, each with the version that it takes. */
  readonly needs?: Readonly<Record<string, number>>;
}

/** Holds the `digest` and `from` of a job that must run again with newer contracts. */
export function incompleteKey(app: string, job: string): ItemKey {
  return { pk: `erasure#incomplete#${app}`, sk: job };
}

/** Holds a digest of how the contracts of another app erased at the last deploy. */
export function contractsKey(app: string): ItemKey {
  return { pk: 'erasure#contracts', sk: app };
}

/** Where a pass through the stages is. */
export interface Position {
  readonly stage?: string;
  readonly state?: unknown;
}

export interface ErasureResult {
  /** How much was erased, or would be, by the kind of place. */
  readonly found: Readonly<Record<string, number>>;
  /** The first of those places. */
  readonly places: readonly { readonly place: string; readonly where: string }[];
}

/** A wait for the invocations that were running when it began. */
export interface Wait {
  /** They have all ended by this time. */
  readonly until: number;
  /** Which they are, on a target that can tell. */
  readonly mark?: string;
}

export interface ErasureState extends Position {
  readonly phase: 'check' | 'erase' | 'announce';
  readonly round: number;
  /** The last round that changed a message or something made from one. */
  readonly erasedIn: number;
  /** The last round that changed anything. */
  readonly changedIn: number;
  readonly steps: number;
  /** When the latest round began. */
  readonly roundAt?: number;
  /** In a dry run: the places that have been counted, as `packVisited` gives them. */
  readonly visited?: string;
  /** The round starts when this is over. */
  readonly wait?: Wait;
}

/** Holds the number of the step that a job has last begun. */
export function begunKey(job: string): ItemKey {
  return { pk: 'erasure#steps', sk: job };
}
