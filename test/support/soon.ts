import { vi } from 'vitest';

/** Waits until `check` passes. Vitest's own limit of one second is too short on a busy machine. */
export const soon = <T>(check: () => T | Promise<T>) => vi.waitFor(check, { interval: 1, timeout: 15_000 });
