// A limit is a number of permits. A throttle's permit comes back a window after its handler started, and a concurrency
// limit's when its handler ends. These functions are pure.

import { sum } from '../ports/sum.ts';
import { type LimitState, type Starts, waiterIdIn } from './stored.ts';

/**
 * At most this many waiters have been offered a permit and not taken it yet. When one takes its permit, the next waiter
 * is woken.
 */
export const MAX_OFFERS = 20;

/**
 * A waiter that does not come for its permit in this time loses it, and takes its former place again when it does come.
 * The time is short, because two invocations that die can take all the offers with them.
 */
const OFFER_MS = 10_000;

/** More starts than this are counted in groups, so that the item stays within one write unit. */
const MAX_START_GROUPS = 32;

const OVERDUE_TIMER_MS = 1000;

/** The state without what has ended by `now`. Offers stay, because only the limit's timer takes them back. */
export function stateAt(state: LimitState, now: number, soleProcess: string | undefined): LimitState {
  const future = (time = 0): number | undefined => (time > now ? time : undefined);
  return {
    ...state,
    starts: state.starts.filter(([until]) => until > now),
    leases: state.leases.filter(({ until, by }) => until > now && by === soleProcess),
    heldUntil: future(state.heldUntil),
    timer: future(state.timer),
  };
}

/** The permits that are neither in use nor offered. It is negative after a deploy has lowered the limit. */
export function freePermits({ permits, starts, leases, offers }: LimitState): number {
  const started = sum(starts.map(([, count]) => count));
  return permits - started - leases.length - Object.keys(offers).length;
}

function withoutOffers(state: LimitState, waiters: readonly string[]): string[] {
  return waiters.filter((sk) => state.offers[waiterIdIn(sk)] === undefined);
}

/** Whether there is a permit for the waiter with this key, once those before it have theirs. */
export function hasPermitFor(state: LimitState, waiters: readonly string[], own: string): boolean {
  if (state.heldUntil !== undefined) return false;
  const id = waiterIdIn(own);
  if (state.offers[id] !== undefined) return freePermits({ ...state, offers: {} }) > 0;
  const ahead = withoutOffers(state, waiters).filter((sk) => sk < own && waiterIdIn(sk) !== id).length;
  return ahead < Math.min(freePermits(state), MAX_OFFERS - Object.keys(state.offers).length);
}

export function withOffer(state: LimitState, id: string, until: number | undefined): LimitState {
  const others = Object.entries(state.offers).filter(([other]) => other !== id);
  return { ...state, offers: Object.fromEntries(until === undefined ? others : [...others, [id, until]]) };
}

/** Counts a start. Where two groups are merged, the later time holds for both, so no permit comes back early. */
export function withStart(state: LimitState, until: number): LimitState {
  const starts: Starts[] = [...state.starts, [until, 1] as const].sort(([a], [b]) => a - b);
  const lostMs = starts.map(([time, count], index) => count * ((starts[index + 1]?.[0] ?? Infinity) - time));
  const least = Math.min(...lostMs);
  if (least > 0 && starts.length <= MAX_START_GROUPS) return { ...state, starts };
  const index = lostMs.indexOf(least);
  const [[, first] = [0, 0], [time, second] = [0, 0]] = starts.slice(index);
  return { ...state, starts: starts.toSpliced(index, 2, [time, first + second]) };
}

/** Takes back a start that was counted with this time and did not happen. */
export function withoutStart(state: LimitState, until: number): LimitState {
  const own = state.starts.find(([time]) => time >= until);
  const starts = state.starts.map((group): Starts => (group === own ? [group[0], group[1] - 1] : group));
  return { ...state, starts: starts.filter(([, count]) => count > 0) };
}

/** The next time at which a permit may come free without anyone's action. */
export function nextChange({ heldUntil, starts, leases, offers }: LimitState): number {
  const times = [...starts.map(([until]) => until), ...leases.map(({ until }) => until)];
  return heldUntil ?? Math.min(...times, ...Object.values(offers));
}

/** Offers the free permits to the first waiters, and sets the timer if any are left waiting. */
export function served(
  before: LimitState,
  waiters: readonly string[],
  now: number,
): { state: LimitState; offered: string[] } {
  const waiting = withoutOffers(before, waiters);
  const room = Math.min(freePermits(before), MAX_OFFERS - Object.keys(before.offers).length);
  const offered = waiting.slice(0, before.heldUntil === undefined ? Math.max(room, 0) : 0);
  const state = offered.reduce((next, sk) => withOffer(next, waiterIdIn(sk), now + OFFER_MS), before);
  if (offered.length === waiting.length) return { state: { ...state, timer: undefined }, offered };
  const change = nextChange(state);
  const due = Math.ceil(change > now ? change : now + OVERDUE_TIMER_MS);
  return { state: { ...state, timer: Math.min(due, state.timer ?? due) }, offered };
}
