import type { Ports, Write } from '../ports/ports.ts';
import { Unavailable } from '../ports/unavailable.ts';
import { write } from './items.ts';

/** What an attempt returns when another writer has changed what it read. */
export const CONFLICT = Symbol('conflict');

/** Each conflict means that another writer succeeded, so this many writers can start at once and all get through. */
export const MAX_CONFLICTS = 500;

/**
 * Compare-and-set: repeats an attempt to read, change and write until it returns anything but `CONFLICT`.
 * It does not pause between tries, because a worker that backed off would be starved by publishers.
 * @throws Unavailable after `MAX_CONFLICTS` tries. A queue then delivers the message again, and the API answers 503.
 */
export async function retryOnConflict<T>(
  attempt: (tries: number) => Promise<T | typeof CONFLICT>,
): Promise<T> {
  for (let tries = 1; tries <= MAX_CONFLICTS; tries++) {
    const result = await attempt(tries);
    if (result !== CONFLICT) return result;
  }
  throw new Unavailable(`Other writers changed the same data ${MAX_CONFLICTS} times in a row. Try again.`);
}

/** Writes atomically. Returns false, with nothing stored, if a condition did not hold. */
export async function tryWrite(ports: Ports, writes: readonly Write[]): Promise<boolean> {
  return (await write(ports, writes)).length === 0;
}
