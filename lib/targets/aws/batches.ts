import pMap from 'p-map';
import { chunksWithin } from '../../core/ports/chunks.ts';
import type { Ports } from '../../core/ports/ports.ts';
import { Unavailable } from '../../core/ports/unavailable.ts';
import { backOff } from '../../core/store/items.ts';

const TRIES = 6;
const CONCURRENCY = 16;

export type Timing = Pick<Ports, 'clock' | 'random'>;

/** An API that takes several entries in a call, and may answer 200 although some of them failed. */
export interface BatchCall<T> {
  readonly name: string;
  readonly maxEntries: number;
  readonly maxBytes?: number;
  bytesOf?(entry: T): number;
  /** Returns the entries to send again. */
  send(batch: readonly T[]): Promise<readonly T[]>;
}

/** Resolves once every entry is done. The batches are sent concurrently. */
export async function inBatches<T>(timing: Timing, entries: readonly T[], call: BatchCall<T>): Promise<void> {
  const complete = async (batch: readonly T[]): Promise<void> => {
    let left = await call.send(batch);
    for (let tries = 1; left.length > 0; ) {
      if (tries === TRIES)
        throw new Unavailable(`${call.name} refused ${left.length} entries ${TRIES} times`);
      await backOff(timing, tries);
      const before = left.length;
      left = await call.send(left);
      if (left.length === before) tries++;
    }
  };
  const { maxEntries: count, maxBytes: bytes = Infinity, bytesOf = () => 0 } = call;
  await pMap(chunksWithin(entries, { count, bytes }, bytesOf), complete, { concurrency: CONCURRENCY });
}
