import type { Clock, Watch } from '../../core/ports/ports.ts';

export interface Watches {
  watch(partitions: readonly string[]): Watch;
  notify(partition: string): void;
}

/** Tells readers in this process at once when a partition is written. */
export function watches(clock: Clock): Watches {
  const listeners = new Map<string, Set<() => void>>();
  return {
    notify(partition) {
      for (const listener of listeners.get(partition) ?? []) listener();
    },
    watch(partitions) {
      let changed = false;
      let wake: (() => void) | undefined;
      const listener = (): void => {
        changed = true;
        wake?.();
      };
      for (const partition of partitions)
        listeners.set(partition, (listeners.get(partition) ?? new Set()).add(listener));
      return {
        async next(ms) {
          if (!changed) {
            let cancel = (): void => {};
            await new Promise<void>((resolve) => {
              wake = resolve;
              cancel = clock.after(ms, resolve);
            });
            cancel();
          }
          changed = false;
        },
        close() {
          for (const partition of partitions) {
            listeners.get(partition)?.delete(listener);
            if (listeners.get(partition)?.size === 0) listeners.delete(partition);
          }
        },
      };
    },
  };
}
