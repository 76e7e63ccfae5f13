import { getOrCreate } from '../../core/ports/index.ts';
import type { Runtime } from '../../core/runtime/index.ts';

/** A runtime that caches its reads, for one request that asks many questions about the same logs. */
export function withReadCache(runtime: Runtime): Runtime {
  const { store, blobs } = runtime;
  return {
    ...runtime,
    store: {
      ...store,
      get: memoized(store.get),
      query: memoized(store.query),
      lookup: memoized(store.lookup),
    },
    blobs: { ...blobs, get: memoized(blobs.get) },
  };
}

function memoized<Args extends unknown[], T>(read: (...args: Args) => Promise<T>): typeof read {
  const results = new Map<string, Promise<T>>();
  return (...args) => {
    const key = JSON.stringify(args);
    return getOrCreate(results, key, () => read(...args));
  };
}
