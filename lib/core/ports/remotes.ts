// What two apps say to each other. They may run different releases, so a field keeps its meaning within a protocol
// version, and both sides ignore the fields and the kinds of item that they do not know.

import type { Wakeup } from './ports.ts';

export const FEED_PROTOCOL = 1;

/** Asks the owner what follows a position in the asking app's feed. */
export interface FeedRequest {
  readonly protocol: number;
  /** The types that the reader wants, under the owner's names. */
  readonly types: readonly string[];
  /** The `position` of an earlier answer. Default: the start. */
  readonly after?: string;
}

/** An event as its owner stored it. It may come more than once, and first comes in the order of its log. */
export interface FeedEvent {
  readonly kind: 'event';
  readonly id: string;
  readonly type: string;
  readonly version: number;
  readonly stream: string;
  readonly key: string;
  readonly time: string;
  /** Its place in its log. It only orders the events of one millisecond, since a restored owner uses it again. */
  readonly sequence?: number;
  readonly correlationId: string;
  /** The length of the causal chain before it, so that a loop between apps ends too. */
  readonly hops: number;
  readonly data: unknown;
  /** The digests of the subjects that have been erased from its data. */
  readonly erasedFor?: readonly string[];
  /** The event comes again because the subject with this digest was erased from it, so the reader erases its copy. */
  readonly erasure?: string;
  /** With `erasure`: when that was. */
  readonly erasedAt?: string;
}

export type FeedItem = FeedEvent;

/** It takes less than 4 MB as JSON. */
export interface FeedAnswer {
  readonly protocol: number;
  /** The wanted types that are not shared with this reader. */
  readonly refused: readonly string[];
  readonly items: readonly FeedItem[];
  /** Only the owner can interpret it. If it no longer fits the feed, the owner answers from the start. */
  readonly position: string;
  /** How many entries of the feed follow the position, and the time of the oldest. */
  readonly pending: number;
  readonly oldestPending?: string;
}

/** The other apps. Only an app with a `share` or a `remote` uses this port. */
export interface Remotes {
  /** Whether this app was told where that owner is. */
  reaches(app: string): boolean;
  /**
   * Asks an owner in this app's name. It throws if the owner does not answer. It gives undefined if the owner has no
   * feed for this app or denies access to it, which is also so before the owner's first deploy.
   */
  pull(app: string, request: FeedRequest): Promise<FeedAnswer | undefined>;
  /** Tells a reader that its feed has grown. The reader also has a timer, so this may be lost. A failure gives its name. */
  // biome-ignore lint/suspicious/noConfusingVoidType: a port that knows of no failure needs no return statement
  wake(reader: string): Promise<{ readonly error: string } | void>;
}

/** Tells a remote's function to ask its owner. */
export interface PullMessage {
  readonly kind: 'pull';
  /** Set on a timer. It is stale unless the link still has this time. */
  readonly due?: number;
  /** Set by an owner on AWS, in epoch milliseconds. */
  readonly sentAt?: number;
  /** Makes the message unique, so that a queue does not drop it as a duplicate. */
  readonly nonce: string;
}

/** The id of the function that reads an owner. The owner wakes its queue, and knows nothing of the reader's files. */
export function pullerOf(owner: string): string {
  return `platform.remote-${owner}`;
}

export const PULL_GROUP = 'pull';

export function pullWakeup(puller: string, nonce: string, due?: number): Wakeup<PullMessage> {
  return { queue: puller, group: PULL_GROUP, message: { kind: 'pull', due, nonce } };
}
