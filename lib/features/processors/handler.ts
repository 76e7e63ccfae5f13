import { contract, isPromise, type Result, trackReads, worker } from '../../core/delivery/index.ts';
import {
  definitionOf,
  type FunctionContext,
  type HandlerFactory,
  handlerLog,
  handlerSeconds,
  isCurrent,
  messageFields,
  provide,
  type Receiver,
  readersOf,
} from '../../core/runtime/index.ts';
import type { Outcome } from '../../model/messages.ts';
import type { Processor } from '../../model/processor.ts';

export const create: HandlerFactory = (context) => processorWorker(context, definitionOf<Processor>(context));

export function processorWorker(context: FunctionContext, processor: Processor): Receiver {
  const { runtime, self } = context;
  const { open, settle, retryOf } = contract(runtime, self.id, processor);
  let dependencies: Record<string, unknown> | undefined;

  async function build(): Promise<void> {
    const services = await provide(runtime, processor.uses, handlerSeconds(self));
    dependencies = { ...services, ...readersOf(runtime, processor.reads) };
  }

  return worker(context, {
    kind: 'per-key',
    ordered: processor.ordered,
    retryOf,
    isValid(delivery) {
      try {
        return Boolean(open(delivery));
      } catch {
        return false;
      }
    },
    prepare: () => (dependencies && isCurrent(runtime, processor.uses, dependencies) ? undefined : build()),
    handle(delivery, handlerContext) {
      const tracker = delivery.entry.awaited ? trackReads(runtime, processor) : undefined;
      const resultOf = (outcome: Outcome): Result => {
        const { sends, reply } = settle(delivery, outcome);
        return {
          sends,
          value: delivery.entry.awaited ? (tracker?.traced(delivery, reply) ?? reply) : undefined,
        };
      };
      const log = handlerLog(runtime, processor.logger, messageFields(self.id, delivery.envelope));
      const { caller } = delivery.envelope;
      const own =
        (caller ?? tracker) && readersOf(runtime, processor.reads, { caller, onRead: tracker?.onRead });
      const readers = own && (tracker?.watchedReaders(own) ?? own);
      const burst = delivery.earlier && { earlier: delivery.earlier.map(open) };
      const outcome = processor.handle(
        open(delivery),
        Object.assign(handlerContext, { log }, dependencies, readers, burst),
      );
      return isPromise(outcome) ? Promise.resolve(outcome).then(resultOf) : resultOf(outcome);
    },
  });
}
