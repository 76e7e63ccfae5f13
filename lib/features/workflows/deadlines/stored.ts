// The progress of the scans of the wait index, at `<type>#<shard>` in the partition `run#<workflow>#deadlines`, and
// what a backfill of pointers stores.
// Deployed stages hold these items, so the keys and the field names are frozen. See docs/stored-format.md.
import type { Pass } from '../../../core/delivery/index.ts';
import type { ItemKey } from '../../../core/ports/index.ts';
import type { Registration, Wiring } from '../../../core/runtime/index.ts';
import type { LogId } from '../../../core/store/index.ts';
import { keyIn } from '../runs/names.ts';

/** How far one shard of the wait index has been scanned for one type. A workflow's runs share it, to scan only once. */
export interface ScanProgress {
  /** Every message that was acknowledged before this time has reached its run, or is in a `stopped` log. */
  clearUntil: number;
  /** The logs whose delivery is paused or has an incident. */
  stopped: LogId[];
  /** The scan that is in progress, and the last index entry that it has passed. */
  scan?: { readonly until: number; after: string };
}

export function scanProgressKey(workflow: string, type: string, shard: number): ItemKey {
  return keyIn({ workflow, id: 'deadlines' }, type, shard);
}

/** The registration of a subscriber that buffers messages for runs. */
export interface WaitRegistration extends Registration {
  /** The listings that deploys have recorded. Code whose listing is not here came by a hotswap. */
  readonly listings?: readonly string[];
  /** For each listing, the job that has yet to give older messages their pointers. Null until the deploy has ended. */
  readonly backfills?: Readonly<Record<string, string | null>>;
  /** Runs wait for a deploy or a backfill until this time. A job puts it off for as long as it makes progress. */
  readonly waitUntil?: number;
}

/**
 * A listing is a text that says how writers make a type's messages findable for a workflow: by pointers or by the index.
 * A backfill is recorded under the new code's listing, so after a rollback the old code does not wait for it.
 */
export function listingOf({ waits, pointers }: Wiring, workflow: string, type: string): string {
  const pointed = pointers?.[type]?.[workflow];
  return pointed ? `${type} pointers ${pointed}` : `${type} index ${waits?.[type]}`;
}

/** Whether writers with this wiring make the index entries that a listing without pointers relies on. */
export function isIndexedBy({ waits }: Wiring, listing: string): boolean {
  const [type = '', how, runs] = listing.split(' ');
  return how === 'index' && (waits?.[type] === runs || waits?.[type] === 'any-key');
}

export interface BackfillState {
  /** Each is a subscriber's id, a space and a stream. */
  readonly searches: readonly string[];
  /** How many of `searches` belong to forwarders. Those come first. */
  readonly forwarders: number;
  readonly search: number;
  readonly pass?: Pass;
}
