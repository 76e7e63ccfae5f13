import type { Failure } from '../ports/error-text.ts';
import type { Item, Wakeup } from '../ports/ports.ts';
import type { DelayPlace, LastDelayed } from './stored.ts';

/** A command's result that had events for more logs than one transaction takes. */
export interface Forwarding {
  /** The key of the outbox that holds just these events. */
  readonly outbox: string;
  readonly events: number;
  /** They announce the reply, so they are sent once the events have arrived. */
  readonly wakeups?: readonly Wakeup[];
}

/** Why a message waits, although it is due and has not failed. */
export type WaitReason = 'throttle' | 'concurrency' | 'retry-later' | 'debounce' | 'batch';

/** What is known of the message after a cursor's position. All of it goes when that message is passed. */
export interface DeliveryState {
  /**
   * - `more`: the cursor is to be woken again at once.
   * - `running`: a worker in crash recovery has started the handler. Others leave it alone until `due`, for which a timer is set.
   * - `waiting`: a timer is set for `due`, or it is in the `queue` of a limit.
   * - `repairing`: the repair delegate has it.
   * - `parked`: `incident` is open.
   * - `forwarding`: the last command's events are on their way to their logs.
   */
  readonly state?: 'more' | 'running' | 'waiting' | 'repairing' | 'parked' | 'forwarding';
  readonly forwarding?: Forwarding;
  readonly due?: number;
  /** With `waiting`: why, unless it is for a retry or a delay. */
  readonly reason?: WaitReason;
  /** With `waiting` and no `due`: the partition of the limit that will wake it, and when it began to wait for limits. */
  readonly queue?: string;
  readonly queuedAt?: number;
  /** The sum of the waits that its handler has asked for with `RetryLater`. */
  readonly askedSeconds?: number;
  /** With `running`: the `soleProcess` that runs it. */
  readonly by?: string;
  readonly incident?: string;
  /** Attempts that ended in an error. */
  readonly attempts?: number;
  /** Attempts that were recorded in crash recovery and never ended. */
  readonly crashes?: number;
  readonly error?: Failure;
  /** How often a rule has corrected it. */
  readonly repairs?: number;
  /** It has a correction. */
  readonly corrected?: boolean;
  /** The sort key of the correction that was stored together with this state. */
  readonly correction?: string;
  /** A person has let it go on. */
  readonly resumed?: boolean;
}

/** Consecutive parts of a log, each with the position that a cursor has reached in it, and its last sequence. */
export type Parts = readonly (readonly [position: number, end: number])[];

/** How far one subscriber is on one log. Every write of it raises the revision and is conditional on it. */
export interface Progress {
  /** The sequence of the last event that it has passed, or the number of sends. */
  readonly position: number;
  readonly revision: number;
  /** For sends, which no sequence leads to: a commit at or before the next one. */
  readonly slot?: string;
  /** A side cursor ends at this position. */
  readonly until?: number;
  /** A replay of another app's log leaves out the events that happened before this time. */
  readonly since?: number;
  /**
   * Set while the cursor merges the parts of another app's log. It may then have passed some events after `position`
   * too.
   */
  readonly parts?: Parts;
  /** A batch that ended here failed as a whole, so its messages run one at a time. */
  readonly singlyUntil?: number;
  /** The events up to here are one burst of a debounced processor, and get one run. */
  readonly burstEnd?: number;
  /** For a delayed message: its place in its delay queue. */
  readonly delayed?: DelayPlace;
  /** Of the delayed messages that the cursor's handler has sent. */
  readonly lastDelayed?: LastDelayed;
  readonly deliveryState: DeliveryState;
}

type Rare = DeliveryState &
  Pick<
    Progress,
    'slot' | 'until' | 'since' | 'parts' | 'singlyUntil' | 'burstEnd' | 'delayed' | 'lastDelayed'
  >;

export type PackedProgress = readonly [position: number, revision: number, rare?: Rare];

export function encodeProgress({ position, revision, deliveryState, ...others }: Progress): PackedProgress {
  const rare: Rare = { ...deliveryState, ...others };
  return Object.values(rare).some((value) => value !== undefined)
    ? [position, revision, rare]
    : [position, revision];
}

export function decodeProgress([position, revision, rare = {}]: PackedProgress = [0, 0]): Progress {
  const { slot, until, since, parts, singlyUntil, burstEnd, delayed, lastDelayed, ...deliveryState } = rare;
  return {
    position,
    revision,
    slot,
    until,
    since,
    parts,
    singlyUntil,
    burstEnd,
    delayed,
    lastDelayed,
    deliveryState,
  };
}

/** The progress that an item holds. A cursor that has no item yet is at the start. */
export function progressInItem(item: Pick<Item, 'body'> | undefined): Progress {
  return decodeProgress(item?.body === undefined ? undefined : JSON.parse(item.body));
}

/** The sequence up to which every event of the parts is passed. */
export function passedUpTo(parts: Parts): number {
  return (parts.find(([position, end]) => position < end) ?? parts.at(-1))?.[0] ?? 0;
}

export function hasPassed(
  { position, parts }: Pick<Progress, 'position' | 'parts'>,
  sequence: number,
): boolean {
  return sequence <= (parts?.find(([, end]) => sequence <= end)?.[0] ?? position);
}

/** Whether an inbox message has been handled, and its events are in their logs. */
export function isFinished({ position, deliveryState }: Progress): boolean {
  return position > 0 && !deliveryState.forwarding;
}

/** Whether the cursor waits in the queue of a throttle or a concurrency limit, and so has no timer of its own. */
export function isQueued({ deliveryState: { state, due, queue } }: Progress): boolean {
  return state === 'waiting' && due === undefined && queue !== undefined;
}
