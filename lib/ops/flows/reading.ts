import type { Item, ItemKey } from '../../core/ports/index.ts';
import type { Runtime } from '../../core/runtime/index.ts';

/** A runtime that reads each thing once, for one request that asks about the same logs from many sides. */
export function readingOnce(runtime: Runtime): Runtime {
  const { store, blobs } = runtime;
  const fetched = new Map<string, Item | undefined>();
  const nameOf = ({ pk, sk }: ItemKey): string => JSON.stringify([pk, sk]);
  return {
    ...runtime,
    store: {
      get: remembered(async (key) => (fetched.has(nameOf(key)) ? fetched.get(nameOf(key)) : store.get(key))),
      query: remembered((pk, range) => store.query(pk, range)),
      lookup: remembered((index, partition, range) => store.lookup(index, partition, range)),
      async getMany(keys) {
        const items = await store.getMany(keys);
        for (const [index, key] of keys.entries()) fetched.set(nameOf(key), items[index]);
        return items;
      },
      write: (writes) => store.write(writes),
      watch: (partitions) => store.watch(partitions),
    },
    blobs: {
      get: remembered((name) => blobs.get(name)),
      put: (name, text) => blobs.put(name, text),
      delete: (name) => blobs.delete(name),
    },
  };
}

function remembered<Args extends unknown[], T>(read: (...args: Args) => T): (...args: Args) => T {
  const answers = new Map<string, T>();
  return (...args) => {
    const question = JSON.stringify(args);
    if (!answers.has(question)) answers.set(question, read(...args));
    return answers.get(question) as T;
  };
}
