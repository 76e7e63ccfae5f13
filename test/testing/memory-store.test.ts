import { loadApp } from 'baton-events/testing';
import { watches } from '../../lib/targets/embedded/watches.ts';
import { keyOf } from '../../lib/targets/embedded/writes.ts';
import { memoryStore } from '../../lib/testing/simulation/memory-store.ts';
import { portsBehaviour } from '../behaviour/ports.ts';
import { APP_FOLDER } from '../behaviour/target.ts';
import { run } from '../support/run.ts';

const app = await loadApp(APP_FOLDER);

// The simulation proves nothing unless its store behaves as the real ones do.
portsBehaviour(async () => {
  const baton = await run(app);
  const memory = memoryStore();
  const { watch, notify } = watches(baton.clock);
  const store = {
    watch,
    get: async (key) => memory.get(key),
    getMany: async (keys) => keys.map(memory.get),
    query: async (pk, range) => memory.query(pk, range),
    lookup: async (index, partition, range) => memory.lookup(index, partition, range),
    async write(writes) {
      for (const write of writes) notify(keyOf(write).pk);
      return memory.write(writes);
    },
  };
  return { ...baton, ports: { ...baton.runtime, store } };
});
