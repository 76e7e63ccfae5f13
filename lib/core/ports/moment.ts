import type { Ports } from './ports.ts';

/** How far the clocks of two processes may differ, on a target that has several. */
export const MAX_SKEW_MS = 5000;

/** When something was stored or requested. A `Commit` can be used as a `Moment`. */
export interface Moment {
  readonly time: number;
  /** From `Ports.nextOrder`, where the target has it. */
  readonly order?: number;
}

export function thisMoment({ clock, nextOrder }: Ports): Moment {
  return { time: clock.now(), order: nextOrder?.() };
}

/**
 * Compares by `order`, or by time if neither has one. A moment without an order was stored by an earlier release, so
 * it comes before any that has one.
 */
export function isBefore(a: Moment, b: Moment): boolean {
  if (a.order === undefined && b.order === undefined) return a.time < b.time;
  return (a.order ?? 0) < (b.order ?? 0);
}
