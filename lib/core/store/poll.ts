import type { Ports } from '../ports/ports.ts';

/** Reads until there is something, or the time is up. `partitions` are those whose writes can change the answer. */
export async function poll<T>(
  { store, clock }: Ports,
  partitions: readonly string[],
  seconds: number,
  read: () => Promise<T | undefined>,
): Promise<T | undefined> {
  let now = clock.now();
  let left = seconds * 1000;
  const watch = store.watch(partitions);
  try {
    for (;;) {
      const found = await read();
      // Counted down in steps, so that a clock which is set back does not hold the request for as long.
      const before = now;
      now = clock.now();
      left -= Math.max(now - before, 0);
      if (found !== undefined || left <= 0) return found;
      await watch.next(left);
    }
  } finally {
    watch.close();
  }
}
