// What an erasure stores to find the texts that quote its subject.
// Deployed stages hold these items, so the keys and the field names are frozen. See docs/stored-format.md.

import type { IndexEntry, Item, ItemKey } from '../ports/ports.ts';
import type { StateOrRow } from '../runtime/runtime.ts';
import { digest, type LogId, sortable } from '../store/keys.ts';

/** What the jobs of one subject have noted. Each job deletes its notes when it ends. */
export function notesPartition(subject: string): string {
  return `subject#${subject}#notes`;
}

export interface Note {
  readonly job: string;
  readonly time: number;
}

/** Values that a job has erased, or that a dry run would. */
export interface ValuesNote extends Note {
  readonly values: readonly string[];
  /** An import stores no erased value, so it notes the `valueHash` of each way to write one, and their lengths. */
  readonly hashes?: readonly string[];
  readonly lengths?: readonly number[];
  /** Only a reply held them, so they may be ordinary words. They are looked for only in errors, refusals and reasons. */
  readonly inTextOnly?: boolean;
}

/** The inbox log of another person's command whose reply quotes the subject. */
export interface ReplyNote extends Note {
  readonly log: LogId;
}

/** The key of a row can be personal, so only this is stored. */
export function readHash(from: StateOrRow): string {
  return ('view' in from ? digest('row', from.view, from.key) : digest('log', from.stream, from.key)).slice(
    0,
    16,
  );
}

/** A state or a row that has held the subject's data. */
export interface ReadNote extends Note, Pick<ValuesNote, 'hashes' | 'lengths'> {
  readonly hash: string;
  /** Values that it has held. Without this field, it may have held any of the subject's. */
  readonly values?: readonly string[];
}

export const READ_NOTES = { from: 'read#', to: 'read$' } as const;

/** The range of the notes of one state or row. */
export function readNotesOf(hash: string): { from: string; to: string } {
  return { from: `read#${hash}#`, to: `read#${hash}$` };
}

export function readNoteKey(subject: string, { job, hash, values = [], hashes = [] }: ReadNote): ItemKey {
  return { pk: notesPartition(subject), sk: readNotesOf(hash).from + digest(job, ...values, ...hashes) };
}

export const VALUES_NOTES = { from: 'values#', to: 'values$' } as const;

export const REPLY_NOTES = { from: 'reply#', to: 'reply$' } as const;

export function valuesNoteKey(
  subject: string,
  { job, values, hashes = [], inTextOnly }: ValuesNote,
): ItemKey {
  return {
    pk: notesPartition(subject),
    sk: `values#${digest(job, inTextOnly ? 1 : 0, ...values, ...hashes)}`,
  };
}

/** The commands of one run sort together, so that a step visits the run once for many of them. */
export function replyNoteKey(subject: string, { job, log }: ReplyNote): ItemKey {
  return {
    pk: notesPartition(subject),
    sk: `reply#${log.key.slice(0, 80)}.${digest(job, log.stream, log.key)}`,
  };
}

export function valueHash(value: string): string {
  return digest('value', value.trim()).slice(0, 16);
}

/** Lists by time the corrections that replace a message's data. */
export const REPLACEMENTS = [0, 'erasure#replacements'] as const;

export function replacementEntry({ pk, sk }: ItemKey, time: number): IndexEntry {
  return { partition: REPLACEMENTS[1], sort: `${sortable(time, 14)}${digest(pk, sk).slice(0, 16)}` };
}

/** Lists the imported corrections that have a reason. An import brings no incident that would lead to them. */
export const IMPORTED_REASONS = [1, 'erasure#reasons'] as const;

/** In an app with `personal`, this lists the progress items that hold an error. */
export const ERROR_ITEMS = [1, 'erasure#errors'] as const;

/** In an app with `personal`, this lists the commits that stored an error, until an erasure finds it replaced. */
export const ERROR_COMMITS = [1, 'erasure#error-commits'] as const;

/** An item's index entries, with the entry in one of those lists. */
export function listedIn(
  [index, partition]: readonly [number, string],
  { pk, sk }: ItemKey,
  others: Item['indexes'] = [],
): Item['indexes'] {
  return Object.assign([undefined], others, { [index]: { partition, sort: `${digest(pk)}.${sk}` } });
}
