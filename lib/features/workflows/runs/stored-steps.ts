// What a run stores of its steps, in its own partition:
//   step#<number>             Versioned (the step's result), with the StepRecord as the item's body
//   undo#<number>             Undo
//   undo#<number>#<page>      Undo, for an earlier page of a large `each`
//   list#<number>#<page>      ListPage, for a large `each`
//   unsent#<number>           Unsent, once an erasure has changed the list of an open `each`
//   replies#<number>#<index>  ResultPage, for a large `each`
// Deployed stages hold these items, so the keys and the field names are frozen. See docs/stored-format.md.
import type { OutboxMessage } from '../../../core/log/index.ts';
import type { ItemKey } from '../../../core/ports/index.ts';
import type { Caller } from '../../../model/auth.ts';
import type { Refusal } from '../../../model/messages.ts';
import type { Collected } from '../../../model/workflows/flow.ts';
import type { Step } from '../../../model/workflows/steps.ts';
import { keyIn, type RunName } from './names.ts';

/** A step that has begun and not ended. */
export interface OpenStep {
  readonly record: StepRecord;
  /** Set on a step that sends inbox messages. */
  letters?: SendProgress;
  /** After a wait's deadline: when the step next checks for messages that are on their way, and how often it has. */
  lookAt?: number;
  looks?: number;
}

/** How many of a step's inbox messages have been posted and answered. Both counts go through the messages in order. */
export interface SendProgress {
  readonly to: string;
  count: number;
  posted: number;
  answered: number;
  /** The run failed, or a message was refused, before all were posted. */
  cut?: boolean;
  /** An erasure has stored the step's `Unsent`. */
  readonly hasUnsent?: boolean;
  /** How many may be unanswered at once, if the step says so. */
  readonly concurrency?: number;
  /** A refusal does not fail the step. */
  readonly collects?: boolean;
  /** If replies were seen out of order: the unanswered messages, as ranges of a first index and a length. */
  unanswered?: [number, number][];
  /** The index of the first message that was seen to be refused. */
  refused?: number;
  /** Set once a large `each` has stored a page: how many replies its pages cover, and what became of those. */
  paged?: {
    readonly replies: number;
    readonly carriedOut: number;
    readonly undoPages: number;
    readonly bytes: number;
  };
}

/** An entry in a run's history. A step inside a loop has one for each round. */
export interface StepRecord {
  /** From 1, in the order in which the run's steps began. */
  readonly number: number;
  readonly name: string;
  readonly kind: Step['kind'] | 'compensation';
  /** The command or event that the step sends or waits for. */
  readonly type?: string;
  readonly status: 'running' | 'waiting' | 'succeeded' | 'refused' | 'timed-out' | 'failed' | 'cancelled';
  /** In a `repeat`, from 1. 0.1.0 leaves it out. */
  readonly round?: number;
  readonly startedAt: number;
  readonly endedAt?: number;
  readonly deadline?: number;
  readonly refusal?: Refusal;
  /** How many of the commands of an `each` were carried out. */
  readonly carriedOut?: number;
  readonly task?: string;
  /** The run that the step called. */
  readonly run?: { readonly workflow: string; readonly key: string };
}

/** How to compensate a step. It is worked out when the step ends, so later rounds and deploys do not change it. */
export type Undo = Pick<StepRecord, 'name' | 'run'> & {
  readonly sends?: readonly OutboxMessage[];
  readonly concurrency?: number;
  /** How many pages of a large `each` are left to compensate after `sends`. */
  readonly pages?: number;
};

/** Data as it was sent, to be upcast and validated when it is read. */
export interface Versioned {
  readonly version?: number;
  readonly data: unknown;
  /** Who sent it, if it is a signal that came through `/me`. */
  readonly caller?: Caller;
  /** The digests of the subjects that have been erased from it. */
  readonly erasedFor?: readonly string[];
  /** In the result of a large `each`: how many `ResultPage`s hold it. `data` is then null. */
  readonly pages?: number;
  /** In the result of a `send` or an `each`: the indexes of the replies that have been erased. */
  readonly erasedReplies?: readonly number[];
  /** If an erasure has made it again: a digest of the run's data that it was made from. */
  readonly derivedFrom?: string;
}

/** Part of the list of a large `each`. An erasure empties the item, and the step then works out its list again. */
export interface ListPage {
  /** From 0. */
  readonly number: number;
  /** The data of the commands, which have this type and version. It may be null for those that were sent. */
  readonly items: readonly unknown[];
  readonly type: string;
  readonly version: number;
  /** What the step's `key` function gave. */
  readonly key?: string;
  /** The run's `erasures` when the list was worked out. */
  readonly erasures?: number;
}

/** What an `each` has yet to send from one index on, once its function no longer gives the list that it set out with. */
export interface Unsent extends Pick<ListPage, 'items' | 'type' | 'version'> {
  readonly from: number;
}

/** The replies to the commands of a large `each` from one index on. Indexes count from the start of the whole list. */
export interface ResultPage extends Versioned {
  readonly step: number;
  readonly from: number;
  readonly data: Collected<unknown>;
}

export function listPageKey(run: RunName, step: number, page: number): ItemKey {
  return keyIn(run, keyIn(run, 'list', step).sk, page);
}

export function resultPageKey(run: RunName, step: number, from: number): ItemKey {
  return keyIn(run, keyIn(run, 'replies', step).sk, from);
}

export function undoPageKey(run: RunName, step: number, page: number): ItemKey {
  return keyIn(run, keyIn(run, 'undo', step).sk, page);
}

/** The key under which one of a step's messages is posted to its receiver's inbox. */
export function inboxKey({ workflow, id }: RunName, step: number, index = 0): string {
  return `${workflow}-${id}-${step}-${index}`;
}

/** Whether `inboxKey` made this text. The key of a run's incident only starts like one. */
export function isInboxKey(text: string): boolean {
  return /-[0-9a-f]{32}-\d+-\d+$/.test(text);
}

/** The run that posted an inbox message, if a run did. */
export function runOfInboxKey(key: string): RunName | undefined {
  const [, workflow, id] = /^([a-z][a-z0-9-]*)-([0-9a-f]{32})-\d+-\d+/.exec(key) ?? [];
  return workflow && id ? { workflow, id } : undefined;
}
