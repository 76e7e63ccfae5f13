import { LRUCache } from 'lru-cache';
import { logDraft, worker } from '../../core/delivery/index.ts';
import { commitOf } from '../../core/log/index.ts';
import { definitionOf, type HandlerFactory } from '../../core/runtime/index.ts';
import { write } from '../../core/store/index.ts';
import type { Aggregate } from '../../model/aggregate.ts';
import { decider, tentative } from './decide.ts';
import { type Instance, loadInstance, subscriberOfAggregate, weightOf } from './state.ts';
import { putSnapshot, type Snapshot } from './stored.ts';

const CACHE = { max: 1000, maxSize: 16_000_000 };

export const create: HandlerFactory = (context) => {
  const { runtime } = context;
  const aggregate = definitionOf<Aggregate>(context);
  const { stream, snapshotEvery } = aggregate;
  const { fingerprint = '' } = subscriberOfAggregate(runtime.wiring, aggregate);
  const { begin, retryOf } = decider(runtime, aggregate);
  // A cached instance saves reading its snapshot. The log is still asked for what has come since.
  const cache = new LRUCache<string, Instance>({ ...CACHE, sizeCalculation: ({ state }) => state.length });
  const checkpoint = async (snapshot: Snapshot): Promise<unknown> =>
    snapshotEvery && write(runtime, [await putSnapshot(runtime, fingerprint, snapshot)]);

  return worker(context, {
    kind: 'batch',
    retryOf,
    targetOf: ({ envelope }) => envelope.key,
    async open({ envelope: { key, time } }) {
      const log = { stream, key };
      let instance = await loadInstance(runtime, aggregate, key, { known: cache.get(key), checkpoint });
      let decided = tentative(runtime, log, instance, Date.parse(time));
      const decide = begin();
      const draft = logDraft(runtime, log, instance.head, decided.commit);
      return {
        isFull: draft.isFull,
        async apply(delivery, _, { signal }) {
          const { next, sends, reply } = await decide(decided, delivery);
          signal.throwIfAborted();
          decided = next;
          draft.add(sends);
          return reply;
        },
        async writes() {
          const writes = await draft.writes();
          const [commit] = writes;
          if (commit && 'put' in commit) {
            const head = commitOf(log, commit.put);
            const unsaved = instance.unsaved + weightOf(head);
            instance = { state: decided.state, head: { ...head, content: {} }, unsaved };
          }
          const { state, head, unsaved } = instance;
          if (!head || !snapshotEvery || unsaved < snapshotEvery) return writes;
          instance = { state, head, unsaved: 0 };
          return [...writes, await putSnapshot(runtime, fingerprint, { state, head })];
        },
        stored: () => void cache.set(key, instance),
      };
    },
  });
};
