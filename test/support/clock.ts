import { vi } from 'vitest';
import type { VirtualClock } from '../../lib/targets/embedded/virtual-clock.ts';

/** A virtual clock's `set` only moves forward, so this changes what it reads. Returns the function that undoes that. */
export function setBack(clock: VirtualClock, ms: number): () => void {
  const { now } = clock;
  const reading = vi.spyOn(clock, 'now').mockImplementation(() => now() - ms);
  return () => reading.mockRestore();
}
