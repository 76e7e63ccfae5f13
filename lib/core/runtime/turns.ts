// For items that many workers write at once, such as the state of a limit.
import { getOrCreate } from '../ports/get-or-create.ts';
import { CONFLICT } from '../store/conflicts.ts';
import { backOff } from '../store/items.ts';
import type { Runtime } from './runtime.ts';

/** Workers that keep losing the race for one item spread out. */
export async function lostRace(runtime: Runtime, tries: number): Promise<typeof CONFLICT> {
  if (tries > 2) await backOff(runtime, tries - 2);
  return CONFLICT;
}

/** Waits until those who have asked for any of these names before are done, and returns the function that ends the turn. */
export type Lock = (names: readonly string[]) => Promise<() => void>;

export function newLock(): Lock {
  const last = new Map<string, Promise<void>>();
  return async (names) => {
    const earlier = names.map((name) => last.get(name));
    let end = (): void => {};
    const own = new Promise<void>((resolve) => {
      end = resolve;
    });
    for (const name of names) last.set(name, own);
    await Promise.all(earlier);
    return () => {
      for (const name of names) if (last.get(name) === own) last.delete(name);
      end();
    };
  };
}

const locksByProcess = new WeakMap<Runtime['services'], Lock>();

/**
 * Has the workers of one process take turns at these partitions, and returns the function that ends the turn. The
 * conditions on the writes keep the data right. This only saves the writes that would lose.
 */
export function lock({ services }: Runtime, partitions: readonly string[]): Promise<() => void> {
  const own = getOrCreate(locksByProcess, services, () => newLock());
  return own(partitions);
}
