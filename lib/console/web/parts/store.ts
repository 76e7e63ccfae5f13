import { useSyncExternalStore } from 'react';

/** A value that outlives the components that set it. */
export interface Store<T> {
  update(change: (current: T) => T): void;
  useValue(): T;
}

export function createStore<T>(initial: T): Store<T> {
  let value = initial;
  const listeners = new Set<() => void>();
  function subscribe(listener: () => void): () => void {
    listeners.add(listener);
    return () => listeners.delete(listener);
  }
  return {
    update(change) {
      value = change(value);
      for (const listener of listeners) listener();
    },
    useValue: () => useSyncExternalStore(subscribe, () => value),
  };
}
