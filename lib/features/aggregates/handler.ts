import { worker } from '../../core/delivery/index.ts';
import { definitionOf, type HandlerFactory } from '../../core/runtime/index.ts';
import { write } from '../../core/store/index.ts';
import type { Aggregate } from '../../model/aggregate.ts';
import { decider } from './decide.ts';
import { decisionDraft } from './draft.ts';
import { instanceCache, loadInstance, subscriberOfAggregate } from './state.ts';
import { putSnapshot, type Snapshot } from './stored.ts';

export const create: HandlerFactory = (context) => {
  const { runtime } = context;
  const aggregate = definitionOf<Aggregate>(context);
  const { stream, snapshotEvery } = aggregate;
  const { fingerprint = '' } = subscriberOfAggregate(runtime.wiring, aggregate);
  const { begin, retryOf } = decider(runtime, aggregate);
  const cache = instanceCache();
  const checkpoint = async (snapshot: Snapshot): Promise<unknown> =>
    snapshotEvery && write(runtime, [await putSnapshot(runtime, fingerprint, snapshot)]);

  return worker(context, {
    kind: 'batch',
    retryOf,
    targetOf: ({ envelope }) => envelope.key,
    async open({ envelope: { key, time } }) {
      const instance = await loadInstance(runtime, aggregate, key, { known: cache.get(key), checkpoint });
      const draft = decisionDraft(runtime, aggregate, { stream, key }, instance, Date.parse(time));
      const decide = begin();
      return {
        isFull: draft.isFull,
        writes: draft.writes,
        async apply(delivery, _, deadline) {
          const decision = await decide(draft.decided(), delivery);
          deadline.throwIfPassed();
          draft.add(decision);
          return decision.reply;
        },
        stored: () => void cache.set(key, draft.instance()),
      };
    },
  });
};
