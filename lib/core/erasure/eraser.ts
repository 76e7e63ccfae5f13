// How an erasure reaches the owners of stored data.
//
// An erasure works in rounds. A round rewrites the subject's logs, and then gives each eraser its turn. If anything has
// changed, the job waits until every invocation that could have read the old data has ended, and starts another round.
// It succeeds after a round that changes nothing. An eraser therefore needs no lock against work in flight. It must
// report each change that it makes, and report nothing once its part is clean.

import type { Caller } from '../../model/auth.ts';
import type { Envelope, Refusal } from '../../model/messages.ts';
import type { Versioned } from '../contracts/personal.ts';
import type { Content, Entry, OutboxMessage } from '../log/entries.ts';
import type { Item, ItemKey } from '../ports/ports.ts';
import type { Deployment } from '../runtime/runtime.ts';
import type { LogId } from '../store/keys.ts';
import type { Notes } from './notes.ts';
import type { Quotes } from './quotes.ts';

/** One round of an erasure. The subject is known only by its digest. */
export interface Erasure {
  /** The id of its job. */
  readonly id: string;
  readonly digest: string;
  /** Nothing but notes may be written. Erasers report what they would change, with its `data`. A dry run has one round. */
  readonly dryRun: boolean;
  /** From 1. */
  readonly round: number;
  /** For `isFirstVisit`: the hashes of places, with the latest visit last. */
  readonly visited: Set<string>;
  readonly notes: Notes;
  /** The types of which more has been erased than their `personal` says, so that what was noted by it is incomplete. */
  readonly untraced: readonly string[];
  /** Whether a message is, or was before its erasure, about the subject. */
  concerns(message: Versioned): boolean;
  /** What is left of a caller who is the subject. Undefined for any other. */
  eraseCaller(caller: Caller): Caller | undefined;
  /**
   * A stored copy of a message as it is to be stored from now on, with its `erasedFor`. Undefined if it holds nothing more
   * of the subject.
   */
  erase<M extends Versioned>(message: M): M | undefined;
  /** The logs that hold a message about the subject, inboxes and outboxes included. `after` is an earlier `cursor`. */
  logs(after?: string): AsyncIterable<{ readonly log: LogId; readonly cursor: string }>;
}

/** An event or an outbox message about the subject. */
export interface SubjectMessage {
  /** An event's sequence, or an outbox message's number in its log, as a cursor counts them. */
  readonly position: number;
  readonly envelope: Envelope;
  /** Only an outbox message has `to`. */
  readonly entry: Entry & Partial<OutboxMessage>;
}

export interface SubjectLog {
  readonly log: LogId;
  /** They are erased already, except in a dry run. */
  readonly messages: readonly SubjectMessage[];
  /** The commands that the subject sent through `/me`, and that are not about them. Only their `caller` is erased. */
  readonly sent: readonly SubjectMessage[];
  /** Whether this round has rewritten the log, or a dry run would. After a crash it is true in case of doubt. */
  readonly changed: boolean;
  /** The number of the empty commit that follows the latest rewrite of an app's log. */
  readonly rewrittenAt?: number;
}

/** The reply to another person's command, which has quoted the subject. */
export interface QuotingReply {
  /** The command's inbox log. */
  readonly log: LogId;
  readonly command: OutboxMessage;
  /** As it is to be stored from now on. */
  readonly reply: { readonly result: unknown } | { readonly refusal: Refusal };
  /** The `changedFields` of its result or refusal. There are none if an earlier step has erased it. */
  readonly fields: readonly string[];
  /** Finds those of the subject's values that its handler was given. */
  readonly quotes: Quotes;
  /** The values that stay in it, because they are the other person's too. */
  readonly own: readonly string[];
}

/** Something that was erased, or that a dry run would erase. */
export interface Finding {
  /** The kind of place, in the plural, such as `rows` or `incidents`. */
  readonly place: string;
  /** Which one, for people. It is stored in the job's result, so it holds names and keys but no data. */
  readonly where: string;
  /** In a dry run: what is stored there, for an export of the subject's data. It is never stored. */
  readonly data?: unknown;
}

export interface EraserStep<State = unknown> {
  readonly found?: readonly Finding[];
  /** Where the next step goes on. Without it, the eraser has finished this round. It is stored, so it holds no data. */
  readonly state?: State;
  /** How long to wait before the next step. A dry run does not wait. */
  readonly waitSeconds?: number;
}

/** Indexes the page that follows `after`, which is the `last` of the page before. */
export type EraserList = (after: string | undefined) => Promise<{ last?: string; more: boolean }>;

/** Erases one owner's part. Every call may be repeated after a crash, and should take a few seconds at most. */
export interface Eraser<State = never> {
  /** Its own streams whose commits hold declared messages. The job indexes and rewrites them like the app's. */
  streams?(deployment: Deployment): Promise<readonly string[]>;
  /**
   * Its own lists, by name, which are read whenever the index of subjects is brought up to date. Each `last` starts with a
   * time of 14 digits.
   */
  lists?(deployment: Deployment): Readonly<Record<string, EraserList>>;
  /** Called for each item in the store, but only when everything is indexed. It is for what no list leads to. */
  indexItem?(deployment: Deployment, item: Item): Promise<void>;
  /** The keys under which the index is to list the log of this commit, for the eraser's own use. */
  entries?(log: LogId, content: Content): ItemKey[];
  /** Called before the result of the reply in this inbox log becomes null. */
  beforeNullReply?(deployment: Deployment, erasure: Erasure, log: LogId): Promise<void>;
  /**
   * Called in each round for each of the subject's logs, after its commits are rewritten. A long log comes in several
   * parts, and a log of Baton's own in one part for each commit.
   */
  inLog?(deployment: Deployment, erasure: Erasure, log: SubjectLog): Promise<readonly Finding[]>;
  /** Called in each round for the copies of such replies. A reply that is not erased yet is erased afterwards. */
  inReplies?(
    deployment: Deployment,
    erasure: Erasure,
    replies: readonly QuotingReply[],
  ): Promise<readonly Finding[]>;
  /** Called in each round after all logs, and again for as long as it returns a state. */
  step?(deployment: Deployment, erasure: Erasure, state: State | undefined): Promise<EraserStep>;
}
