// A `write` of a batch is one start for the events of many logs. So the subscriber as a whole waits at a throttle, and its
// cursors store nothing.

import type { BatchPermits, Invocation, PerKeyConsumer } from '../delivery/consumer.ts';
import { lookAtBatches } from '../delivery/workers/gathered.ts';
import { required } from '../ports/required.ts';
import { definitionOf, type FunctionContext } from '../runtime/runtime.ts';
import { CONFLICT, retryOnConflict, tryWrite } from '../store/conflicts.ts';
import { newToken } from '../store/items.ts';
import { putRecord } from '../store/records.ts';
import { type Admission, admitAt, type Joining, queued } from './admit.ts';
import { type LimitOptions, limitFor, limitsOf } from './declared.ts';
import { holdAfter, type Permit, release, startHandler } from './permits.ts';
import { waiterId, waiterKey } from './stored.ts';

/** The permits of one invocation, which makes one `flush` at a time. After a reconciliation, it replaces the throttle's timer. */
export function batchPermits(
  context: FunctionContext,
  invocation: Invocation<PerKeyConsumer>,
  isReconciled: boolean,
): BatchPermits {
  const { runtime, self } = context;
  const limits = limitsOf(self.id, definitionOf<LimitOptions>(context)).map((limit) => limitFor(limit, ''));
  const id = waiterId({ subscriber: self.id, stream: '', key: '' });
  let asked: Promise<Permit | undefined> | undefined;
  let queuedAt: number | undefined;

  async function join({ place, full, updates }: Joining): Promise<Admission> {
    const wakeup = lookAtBatches(self.id, { nonce: '', subscriber: self.id });
    const waiter = await putRecord(runtime, { pk: full.limit.partition, sk: place.sk }, wakeup);
    if (!(await tryWrite(runtime, [...updates.flatMap(({ writes }) => writes), waiter])))
      return { outcome: CONFLICT, finish: async () => {} };
    return queued(runtime, { full, updates }, isReconciled);
  }

  function ask(since: number): Promise<Permit | undefined> {
    const place = { id, sk: waiterKey(id, since), queuedAt: since };
    return retryOnConflict(async () => {
      const { outcome, finish } = await admitAt(invocation, place, { limits, id: newToken(runtime) }, join);
      await finish();
      if (outcome !== 'queued') return outcome;
      queuedAt = since;
      return undefined;
    });
  }

  async function take(since = runtime.clock.now()): Promise<boolean> {
    asked ??= ask(since);
    return (await asked) !== undefined;
  }

  const consumer: PerKeyConsumer = {
    ...invocation.consumer,
    limiter: { singly: false, admit: () => take(), release: async () => {} },
    async flush(deliveries, tools, cursor) {
      const permit = required(await asked, 'a permit');
      asked = undefined;
      try {
        await startHandler(runtime, permit, tools.signal, () =>
          invocation.consumer.flush?.(deliveries, tools, cursor),
        );
      } catch (error) {
        await release(runtime, permit, holdAfter(runtime, error));
        throw error;
      }
    },
  };
  return { consumer, take, queuedAt: () => queuedAt };
}
