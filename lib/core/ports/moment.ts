import type { Ports } from './ports.ts';

/** How far the clocks of two processes may differ, on a target that has several. */
export const MAX_SKEW_MS = 5000;

/** When something was stored or asked for. A commit is one. */
export interface Moment {
  readonly time: number;
  /** From `Ports.nextOrder`, where the target has it. */
  readonly order?: number;
}

export function thisMoment({ clock, nextOrder }: Ports): Moment {
  return { time: clock.now(), order: nextOrder?.() };
}

/** Times decide only where there is no order. What lacks one in a store that has them is from an earlier release. */
export function isBefore(a: Moment, b: Moment): boolean {
  if (a.order === undefined && b.order === undefined) return a.time < b.time;
  return (a.order ?? 0) < (b.order ?? 0);
}
