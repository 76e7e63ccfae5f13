import { type Cursor, retryTime } from '../../../core/delivery/index.ts';
import type { LeaseState, PackedLease, PackedLeases, Subscription } from '../stored.ts';

/** An event that was pulled and is not acknowledged. */
export interface Lease {
  readonly position: number;
  /**
   * - `leased`: a consumer has the event until `due`.
   * - `failed`: the event was refused or its lease ran out, and `attempts` does not count that yet. The wait before
   *   the next attempt starts at `due`.
   * - `waiting`: the event may be pulled again from `due`.
   */
  readonly state: LeaseState;
  readonly due: number;
  /** How many attempts have failed. */
  readonly attempts: number;
  /** The cursor's revision when the event was last pulled. Only a receipt with this number is accepted. */
  readonly revision: number;
  /** Why a consumer refused the event. */
  readonly refusal?: string;
}

/** The value of a pull subscription's cursor. Every event up to `leasedUpTo` is acknowledged, unless it is in `open`. */
export interface LeaseTable {
  readonly leasedUpTo: number;
  /** Sorted by position. */
  readonly open: readonly Lease[];
}

export type Terms = Pick<Subscription, 'ordered' | 'ackSeconds' | 'retry'>;

/** The table must fit in its item, so no new event is leased while this many are open. */
const MAX_OPEN = 2000;

export function leaseTableOf({ value, progress }: Pick<Cursor, 'value' | 'progress'>): LeaseTable {
  const [leasedUpTo, ...open] = (value as PackedLeases | undefined) ?? [progress.position];
  return { leasedUpTo, open: open.map(unpackLease) };
}

export function packed({ leasedUpTo, open }: LeaseTable): PackedLeases | undefined {
  return open.length === 0 ? undefined : [leasedUpTo, ...open.map(packLease)];
}

function unpackLease([position, state, due, attempts, revision, refusal]: PackedLease): Lease {
  return { position, state, due, attempts, revision, refusal };
}

function packLease({ position, state, due, attempts, revision, refusal }: Lease): PackedLease {
  const rest: [refusal?: string] = refusal === undefined ? [] : [refusal];
  return [position, state, due, attempts, revision, ...rest];
}

const released = (lease: Lease): Lease => ({ ...lease, state: 'waiting', due: 0, refusal: undefined });

/**
 * Ends the `named` leases early, as failures if there is a `refusal`. An ordered subscription also releases all later
 * leases, which uses none of their attempts.
 */
export function takeBack(
  open: readonly Lease[],
  { ordered }: Terms,
  { named, refusal, now }: { named: ReadonlySet<Lease>; refusal?: string; now: number },
): Lease[] {
  let behind = false;
  return open.map((lease) => {
    if (lease.state !== 'leased') return lease;
    if (behind) return released(lease);
    if (!named.has(lease)) return lease;
    behind = ordered;
    return refusal === undefined ? released(lease) : { ...lease, state: 'failed', due: now, refusal };
  });
}

/**
 * Ends the leases that have run out, and counts failures. In an ordered subscription, only the first event can fail.
 */
export function age(open: readonly Lease[], terms: Terms, now: number, random: () => number): Lease[] {
  const { ordered, ackSeconds, retry } = terms;
  return open.map((lease, index): Lease => {
    const expired = lease.state === 'leased' && lease.due <= now;
    if (ordered && index > 0) return expired ? released(lease) : lease;
    if (!expired && lease.state !== 'failed') return lease;
    // The time for which a consumer held the event counts towards the wait.
    const failed: Lease = expired ? { ...lease, state: 'failed', due: lease.due - ackSeconds * 1000 } : lease;
    const attempts = failed.attempts + 1;
    const due = retryTime(retry, { attempts, at: failed.due }, random);
    return due === undefined ? failed : { ...released(failed), attempts, due };
  });
}

/** The leases that have used up their attempts. Call `age` first. */
export function exhausted(open: readonly Lease[], { ordered }: Terms): Lease[] {
  return (ordered ? open.slice(0, 1) : open).filter(({ state }) => state === 'failed');
}

/** The positions that may be pulled now, from a log that ends at `end`. */
export function* available(
  { leasedUpTo, open }: LeaseTable,
  terms: Terms,
  end: number,
  now: number,
): Generator<number> {
  const isDue = ({ state, due }: Lease): boolean => state === 'waiting' && due <= now;
  const [first] = open;
  if (terms.ordered && first) {
    if (!isDue(first) || open.some(({ state }) => state === 'leased')) return;
    // An event is leased alone for its last attempt, so that a later event of its batch cannot make it fail.
    if (first.attempts >= Math.max(terms.retry.attempts - 1, 2)) return yield first.position;
  }
  for (const lease of open) if (terms.ordered || isDue(lease)) yield lease.position;
  const last = Math.min(end, leasedUpTo + MAX_OPEN - open.length);
  for (let position = leasedUpTo + 1; position <= last; position++) yield position;
}

/** When the next lease runs out or the next wait ends. */
export function nextDue(open: readonly Lease[], now: number): number | undefined {
  const times = open.filter(({ state, due }) => state !== 'failed' && due > now).map(({ due }) => due);
  return times.length > 0 ? Math.min(...times) : undefined;
}
