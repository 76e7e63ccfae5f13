import type { Clock } from '../../core/ports/ports.ts';

/** How long others wait for a suspect, unless it has been through this before. */
const SHORT_TURN_MS = 250;

/** Invocations that may kill the process take turns, so that a death is blamed on the right one. */
export interface Turns {
  /** Lets the next one start after a short while, since this one may only be slow. */
  short<T>(work: () => Promise<T>): Promise<T>;
  /** Starts when all before it have ended, and keeps the turn to its own end. */
  whole<T>(work: () => Promise<T>): Promise<T>;
  /** Whether a whole turn is running, or waits to. */
  hasWholeTurn(): boolean;
  /** Resolves when nobody has the turn or waits for it. */
  over(): Promise<void>;
}

export function turns(clock: Clock): Turns {
  let free: Promise<unknown> = Promise.resolve();
  let allEnded: Promise<unknown> = free;
  let wholeTurns = 0;

  return {
    short(work) {
      const turn = free;
      const result = turn.then(work);
      const ended = Promise.allSettled([result]);
      allEnded = allEnded.then(() => ended);
      free = turn.then(
        () => new Promise<void>((pass) => ended.then(clock.after(SHORT_TURN_MS, pass)).then(pass)),
      );
      return result;
    },
    whole(work) {
      wholeTurns++;
      const result = allEnded.then(work).finally(() => wholeTurns--);
      allEnded = Promise.allSettled([result]);
      free = allEnded;
      return result;
    },
    hasWholeTurn: () => wholeTurns > 0,
    async over() {
      for (let awaited: unknown; awaited !== free; await awaited) awaited = free;
    },
  };
}
