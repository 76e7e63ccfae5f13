// What `batch` stores and sends. Deployed stages hold these, so the keys and the field names are frozen.

import type { Wake } from '../log/wake.ts';
import type { ItemKey } from '../ports/ports.ts';
import { sortable } from '../store/keys.ts';

/** Wake-ups that wait for a batch. */
export interface Gathered {
  /** When the batch is written, even if it is not full. */
  readonly due: number;
  readonly wakes: readonly Wake[];
  /** Its batch was started again after a crash. If the entry is still there later, that second try has crashed too. */
  readonly suspected?: boolean;
  /** It is part of a batch that has failed, and shares its `write` with no other entry. */
  readonly apart?: boolean;
  /** Only under `throttledKey`: since when the subscriber has waited at a throttle. `due` is then the time up to which entries are due. */
  readonly queuedAt?: number;
  /** Only under `throttledKey`: the batch that waits is being tried again after a crash. */
  readonly crashed?: boolean;
}

/** The partition of a subscriber's gathered wake-ups. */
export function batchList(subscriber: string): string {
  return `batch#${subscriber}`;
}

export function gatheredKey(subscriber: string, due: number, nonce: string): ItemKey {
  return { pk: batchList(subscriber), sk: `${sortable(due, 14)}.${nonce}` };
}

/** The entry that says that the whole list waits at a throttle. It sorts first, and has no wake-ups. */
export function throttledKey(subscriber: string): ItemKey {
  return { pk: batchList(subscriber), sk: '-' };
}

/** Tells a subscriber to look at its gathered wake-ups. */
export interface BatchMessage {
  readonly kind: 'batch';
  readonly nonce: string;
  /** The time for which a timer was set. */
  readonly due?: number;
  /** It follows a reconciliation, so the timer of a throttle at which the list waits may be lost. */
  readonly reconciled?: boolean;
  /** Only on a message that waits in a limit's queue. */
  readonly subscriber?: string;
}
