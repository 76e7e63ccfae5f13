import { gatheringWorker, type PerKeyConsumer, worker } from '../../core/delivery/index.ts';
import { failureOf, loggable, type QueueRecord } from '../../core/ports/index.ts';
import {
  definitionOf,
  doubtSecrets,
  eachRecord,
  type HandlerFactory,
  handlerLog,
  handlerSeconds,
  messageFields,
  provide,
  type Receiver,
  splitByKind,
} from '../../core/runtime/index.ts';
import { putRecord, write } from '../../core/store/index.ts';
import type { ExternalProjection } from '../../model/views/index.ts';
import { readGenerations } from './generations.ts';
import { type HookMessage, type HookOutcome, hookKey } from './stored.ts';
import { projector } from './writing/projector.ts';

/** Hands batches of events to the user's own database, and stores its progress after the user's `write` has ended. */
export const create: HandlerFactory = (context) => {
  const { runtime, self } = context;
  const projection = definitionOf<ExternalProjection>(context);
  const { cursorsOf, revisits, retryOf, open } = projector(runtime, self.id, projection);
  const running = new Set<Promise<unknown>>();

  async function toolsFor(generation: number, about: object): Promise<{ generation: number }> {
    const log = handlerLog(runtime, projection.logger, { subscriber: self.id, ...about, generation });
    const tools = { log, ...(await provide(runtime, projection.uses, handlerSeconds(self))) };
    return { ...tools, generation };
  }

  const consumer: PerKeyConsumer = {
    cursorsOf,
    revisits,
    retryOf,
    kind: 'per-key',
    flushSize: projection.batch?.size,
    handle(delivery) {
      // An event that does not fit its schema fails here, alone, and not with its whole batch.
      open(delivery);
      return {};
    },
    async flush(deliveries, { signal }, { branch, key }) {
      // A log line about several events names at most their key, because the ids of one event would mislead.
      const only = deliveries.length === 1 ? deliveries[0] : undefined;
      const about = projection.batch ? {} : { key };
      const tools = await toolsFor(Number(branch), only ? messageFields(self.id, only.envelope) : about);
      await projection.write(deliveries.map(open), { ...tools, signal });
    },
  };
  // The timers of a `batch` can outlive the option.
  const consume = projection.batch
    ? gatheringWorker(context, consumer, projection.batch)
    : splitByKind('batch', async () => [], worker(context, consumer));

  async function runHook({ message: call }: QueueRecord<HookMessage>): Promise<void> {
    const live = (await readGenerations(runtime, self.id)).find(({ status }) => status === 'live');
    // A late message must not point readers back at a generation that has been replaced.
    if (call.hook === 'activate' && live?.id !== call.generation) return;
    // The rebuild has waited for other processes to stop writing, but this process may still be writing.
    if (call.hook === 'drop') await Promise.allSettled(running);
    let outcome: HookOutcome = { nonce: call.nonce };
    try {
      const tools = await toolsFor(Number(call.generation), {});
      const signal = AbortSignal.timeout(handlerSeconds(self) * 1000);
      await projection[call.hook]?.({ ...tools, signal });
    } catch (error) {
      outcome = { ...outcome, error: failureOf(error) };
      runtime.monitor.report('handler-failed', { subscriber: self.id, type: call.hook, ...loggable(error) });
      doubtSecrets(runtime);
    }
    await write(runtime, [await putRecord(runtime, hookKey(self.id, call), outcome)]);
  }

  return splitByKind('hook', eachRecord(context, runHook), (records, deadline) => {
    const work: ReturnType<Receiver> = consume(records, deadline).finally(() => running.delete(work));
    running.add(work);
    return work;
  });
};
