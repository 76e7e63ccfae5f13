import type { Clock } from '../../core/ports/ports.ts';

/** How long other suspects wait for one that runs `briefly`. */
const BRIEF_MS = 250;

/** Runs invocations that may have crashed the process one at a time, so that another crash is blamed on the right one. */
export interface Isolation {
  /** Lets the next suspect start after a short while, since this one may only be slow. */
  briefly<T>(work: () => Promise<T>): Promise<T>;
  /** Starts when all earlier suspects have ended, and keeps later ones waiting until it ends. */
  alone<T>(work: () => Promise<T>): Promise<T>;
  /** Whether work that was given to `alone` is running or waiting. */
  hasLoneRun(): boolean;
  /** Resolves when no suspect keeps others waiting. */
  finished(): Promise<void>;
}

export function isolation(clock: Clock): Isolation {
  let free: Promise<unknown> = Promise.resolve();
  let allEnded: Promise<unknown> = free;
  let loneRuns = 0;

  return {
    briefly(work) {
      const start = free;
      const result = start.then(work);
      const ended = Promise.allSettled([result]);
      allEnded = allEnded.then(() => ended);
      free = start.then(
        () => new Promise<void>((pass) => ended.then(clock.after(BRIEF_MS, pass)).then(pass)),
      );
      return result;
    },
    alone(work) {
      loneRuns++;
      const result = allEnded.then(work).finally(() => loneRuns--);
      allEnded = Promise.allSettled([result]);
      free = allEnded;
      return result;
    },
    hasLoneRun: () => loneRuns > 0,
    async finished() {
      for (let awaited: unknown; awaited !== free; await awaited) awaited = free;
    },
  };
}
