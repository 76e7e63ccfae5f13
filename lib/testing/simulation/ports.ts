import type { Blobs, Page, Ports, Queues, Store, Write } from '../../core/ports/ports.ts';
import { Unavailable } from '../../core/ports/unavailable.ts';
import type { Grants, Wiring } from '../../core/runtime/plan.ts';
import { blobPrefix } from '../../core/store/keys.ts';
import { localBus } from '../../targets/embedded/bus.ts';
import { environmentSecrets } from '../../targets/embedded/secrets.ts';
import { keyOf } from '../../targets/embedded/writes.ts';
import type { MemoryStore } from './memory-store.ts';
import type { Process } from './process.ts';
import type { SimulatedQueues } from './queues.ts';
import type { Transactions } from './transactions.ts';
import type { World } from './world.ts';

/** The simulated AWS services, which outlive every process. */
export interface Cloud {
  readonly wiring: Wiring;
  readonly store: MemoryStore;
  readonly transactions: Transactions;
  readonly blobs: Map<string, string>;
  readonly queues: SimulatedQueues;
  /** Called when a process sends a write. The function that it returns is called if the write is stored. */
  onWrite(process: Process, writes: readonly Write[]): () => void;
  /** Called when a blob has been overwritten. */
  onOverwrite(blob: string): void;
}

type Permit = (grant: 'read' | 'write' | 'delete' | 'wake' | 'wakeEarly', names: readonly string[]) => void;

/** Creates the ports of one process. With `grants`, a call that IAM would deny is a violation. */
export function portsOf(
  world: World,
  cloud: Cloud,
  process: Process,
  grants?: Grants,
): Omit<Ports, 'workflows'> {
  const { name, fn, call, clock } = process;
  const deny = (what: string): void => world.violated('Grants', `${fn} has no grant to ${what}`, { fn });
  const permit: Permit = (grant, names) => {
    const denied = grants && names.find((one) => !grants[grant]?.some((pattern) => matches(pattern, one)));
    if (denied) deny(`${grant} ${denied}`);
  };
  const permitBlob = (grant: 'read' | 'write', blob: string): void => {
    const covers = (pattern: string): boolean => matches(`${blobPrefix(pattern).replace(/\*$/, '')}*`, blob);
    if (grants && !grants[grant]?.some(covers)) deny(`${grant} the blob ${blob}`);
  };
  const unchecked = storeOf(world, cloud, process, permit);
  const store: Store = {
    ...unchecked,
    scan(after) {
      if (grants && !grants.scan) deny('scan the table');
      return unchecked.scan(after);
    },
  };
  const queues = queuesOf(world, cloud, process);
  const blobs: Blobs = {
    put(blob, text) {
      permitBlob('write', blob);
      return call('write', () => {
        const exists = cloud.blobs.has(blob);
        cloud.blobs.set(blob, text);
        if (exists) cloud.onOverwrite(blob);
      });
    },
    delete(blob) {
      permitBlob('write', blob);
      return call('write', () => void cloud.blobs.delete(blob));
    },
    list(prefix, after = '') {
      if (grants && !grants.scan) deny('list blobs');
      const names = (): string[] =>
        [...cloud.blobs.keys()].filter((one) => one.startsWith(prefix) && one > after);
      return call('read', () => ({ items: names().sort(), more: false }));
    },
    get(blob) {
      permitBlob('read', blob);
      return call('read', () => {
        const text = cloud.blobs.get(blob);
        if (text === undefined) throw new Error(`The blob ${blob} is missing`);
        return text;
      });
    },
  };
  return {
    store: {
      ...store,
      lookup(...query) {
        if (grants && !grants.lookup) deny('look up keys in an index');
        return store.lookup(...query);
      },
    },
    blobs,
    queues: {
      send(wakeups, options) {
        permit(
          options?.bestEffort ? 'wakeEarly' : 'wake',
          wakeups.map(({ queue }) => queue),
        );
        return queues.send(wakeups, options);
      },
      depth(queue) {
        if (grants && !grants.queueDepths) deny(`read the depth of ${queue}`);
        return queues.depth(queue);
      },
    },
    bus: localBus(cloud.wiring, queues),
    secrets: environmentSecrets,
    clock,
    random: world.random.next,
    monitor: {
      report(what, { message }) {
        if (message && process.isAlive()) world.trace(name, `reports ${what}: ${message}`, { fn });
      },
      log({ message }) {
        if (process.isAlive()) world.trace(name, `logs ${message}`, { fn });
      },
    },
  };
}

function matches(pattern: string, name: string): boolean {
  return pattern.endsWith('*') ? name.startsWith(pattern.slice(0, -1)) : pattern === name;
}

function storeOf({ faults, random }: World, cloud: Cloud, process: Process, permit: Permit): Store {
  const { call, clock } = process;

  /** A short page keeps at least two items, because that many always fit in DynamoDB's megabyte. */
  function shortened<T>(page: Page<T>): Page<T> {
    if (page.items.length < 2 || !faults.strikes('short-page')) return page;
    return { items: page.items.slice(0, random.int(2, page.items.length)), more: true };
  }

  function read<T>(partitions: readonly string[], effect: () => T): Promise<T> {
    permit('read', partitions);
    return call('read', () => cloud.transactions.read(effect));
  }

  return {
    get: (key) => read([key.pk], () => cloud.store.get(key)),
    getMany: (keys) =>
      read(
        keys.map(({ pk }) => pk),
        () => keys.map(cloud.store.get),
      ),
    query: (pk, range) => read([pk], () => shortened(cloud.store.query(pk, range))),
    lookup: (...query) => call('read', () => shortened(cloud.store.lookup(...query))),
    scan: (after) => read([], () => shortened(cloud.store.scan(after))),
    async awaitWrite(key) {
      const look = () => ({
        heldMs: cloud.transactions.heldMs(key),
        exists: cloud.store.get(key) !== undefined,
      });
      const { heldMs, exists } = await read([key.pk], look);
      if (heldMs === 0) return exists;
      await clock.sleep(heldMs);
      return (await read([key.pk], look)).exists;
    },
    async write(writes) {
      for (const write of writes) permit('delete' in write ? 'delete' : 'write', [keyOf(write).pk]);
      const stored = cloud.onWrite(process, writes);
      const { conflicts, commitMs } = await call('write', () => {
        const outcome = cloud.transactions.write(writes);
        if (outcome.conflicts.length === 0) stored();
        return outcome;
      });
      if (commitMs > 0) await clock.sleep(commitMs);
      return conflicts;
    },
    watch() {
      let polls = 0;
      return { next: (ms) => clock.sleep(Math.min(ms, 100 * 2 ** polls++, 5000)), close() {} };
    },
  };
}

function queuesOf({ faults, random }: World, cloud: Cloud, { call }: Process): Queues {
  return {
    depth: (queue) => call('read', () => cloud.queues.depth(queue)),
    send: (wakeups, options) =>
      call('write', () => {
        if (options?.bestEffort && faults.strikes('early-loss')) return;
        const refuses = faults.strikes('refused-entries');
        for (const wakeup of wakeups)
          if (!refuses || random.chance(0.5)) cloud.queues.accept(wakeup, options?.bestEffort);
        if (refuses) throw new Unavailable('Simulated: some entries of a batch were refused');
      }),
  };
}
