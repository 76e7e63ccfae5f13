import { type Cursor, retryTime } from '../../core/delivery/index.ts';
import type { Subscription } from './subscription.ts';

/** An event that was pulled and is not acknowledged. */
export interface Handout {
  readonly position: number;
  /**
   * - `leased`: a consumer has it until `due`.
   * - `failed`: it was refused, or its lease ran out, and that is not counted yet. Its wait runs from `due`.
   * - `waiting`: it may be pulled again from `due`.
   */
  readonly state: 'leased' | 'failed' | 'waiting';
  readonly due: number;
  /** The failures that are counted. */
  readonly attempts: number;
  /** The cursor's revision when it was last pulled. Only a receipt with this number counts. */
  readonly lease: number;
  /** Why a consumer refused it. */
  readonly refusal?: string;
}

/** What a pulled cursor keeps as its value. Every event up to `handedOut` is acknowledged, unless it is open. */
export interface Book {
  readonly handedOut: number;
  /** By position. */
  readonly open: readonly Handout[];
}

export type Terms = Pick<Subscription, 'ordered' | 'ackSeconds' | 'retry'>;

/** The leases that receipts name, by position. */
export type Leases = ReadonlyMap<number, ReadonlySet<number>>;

/** The book must fit in its item, so no more is handed out while this much is open. */
const MAX_OPEN = 2000;

type Packed = [handedOut: number, ...open: [number, Handout['state'], number, number, number, string?][]];

export function bookOf({ value, progress }: Pick<Cursor, 'value' | 'progress'>): Book {
  const [handedOut, ...open] = (value as Packed | undefined) ?? [progress.position];
  return {
    handedOut,
    open: open.map(([position, state, due, attempts, lease, refusal]) => ({
      position,
      state,
      due,
      attempts,
      lease,
      refusal,
    })),
  };
}

export function packed({ handedOut, open }: Book): Packed | undefined {
  if (open.length === 0) return undefined;
  return [
    handedOut,
    ...open.map(({ position, state, due, attempts, lease, refusal }): Packed[1] =>
      refusal === undefined
        ? [position, state, due, attempts, lease]
        : [position, state, due, attempts, lease, refusal],
    ),
  ];
}

export function isNamed(leases: Leases, { position, lease }: Handout): boolean {
  return leases.get(position)?.has(lease) ?? false;
}

const released = (handout: Handout): Handout => ({
  ...handout,
  state: 'waiting',
  due: 0,
  refusal: undefined,
});

/** Ends leases early: with a `refusal` as a failure. In order, an event takes those behind it along, blameless. */
export function takeBack(
  open: readonly Handout[],
  { ordered }: Terms,
  { leases, refusal, now }: { leases: Leases; refusal?: string; now: number },
): Handout[] {
  let behind = false;
  return open.map((handout) => {
    if (handout.state !== 'leased') return handout;
    if (behind) return released(handout);
    if (!isNamed(leases, handout)) return handout;
    behind = ordered;
    return refusal === undefined ? released(handout) : { ...handout, state: 'failed', due: now, refusal };
  });
}

/** Ends the leases that have run out, and counts failures. In order, only the first event's count. */
export function age(open: readonly Handout[], terms: Terms, now: number, random: () => number): Handout[] {
  const { ordered, ackSeconds, retry } = terms;
  return open.map((handout, index): Handout => {
    const expired = handout.state === 'leased' && handout.due <= now;
    if (ordered && index > 0) return expired ? released(handout) : handout;
    if (!expired && handout.state !== 'failed') return handout;
    // The time that a consumer held it counts towards the wait.
    const failed: Handout = expired
      ? { ...handout, state: 'failed', due: handout.due - ackSeconds * 1000 }
      : handout;
    const attempts = failed.attempts + 1;
    const due = retryTime(retry, { attempts, at: failed.due }, random);
    return due === undefined ? failed : { ...released(failed), attempts, due };
  });
}

/** After `age`: those that have used up their attempts. */
export function exhausted(open: readonly Handout[], { ordered }: Terms): Handout[] {
  return (ordered ? open.slice(0, 1) : open).filter(({ state }) => state === 'failed');
}

/** The positions that may be pulled now, from a log that ends at `end`. */
export function* available(
  { handedOut, open }: Book,
  terms: Terms,
  end: number,
  now: number,
): Generator<number> {
  const isDue = ({ state, due }: Handout): boolean => state === 'waiting' && due <= now;
  const [first] = open;
  if (terms.ordered && first) {
    if (!isDue(first) || open.some(({ state }) => state === 'leased')) return;
    // Its last chance it gets alone, so that no later event of its batch can be what fails it.
    if (first.attempts >= Math.max(terms.retry.attempts - 1, 2)) return yield first.position;
  }
  for (const handout of open) if (terms.ordered || isDue(handout)) yield handout.position;
  const last = Math.min(end, handedOut + MAX_OPEN - open.length);
  for (let position = handedOut + 1; position <= last; position++) yield position;
}

/** When something next changes by itself. */
export function nextDue(open: readonly Handout[], now: number): number | undefined {
  const times = open.filter(({ state, due }) => state !== 'failed' && due > now).map(({ due }) => due);
  return times.length > 0 ? Math.min(...times) : undefined;
}
