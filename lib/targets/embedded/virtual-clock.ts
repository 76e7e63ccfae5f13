import type { Clock } from '../../core/ports/ports.ts';

/** A clock that moves only when it is told to. */
export interface VirtualClock extends Clock {
  /** The time of the next callback. */
  next(): number | undefined;
  /** Moves forward to `time` in one jump, and runs the callbacks that are due by then. */
  set(time: number): void;
}

export function virtualClock(start: number = Date.UTC(2030, 0, 1)): VirtualClock {
  let now = start;
  const timers = new Set<{ at: number; callback: () => void }>();
  return {
    now: () => now,
    // A sleep only yields to other work, so that nothing waits for a clock that stands still.
    sleep: () => new Promise((resolve) => setImmediate(resolve)),
    after(ms, callback) {
      const timer = { at: now + ms, callback };
      timers.add(timer);
      return () => timers.delete(timer);
    },
    next: () =>
      [...timers].reduce<number | undefined>((first, { at }) => Math.min(at, first ?? at), undefined),
    set(time) {
      now = Math.max(now, time);
      const due = [...timers].filter(({ at }) => at <= now).sort((a, b) => a.at - b.at);
      for (const timer of due) if (timers.delete(timer)) timer.callback();
    },
  };
}
