import { isPromise } from '../../core/delivery/attempt.ts';
import type { Result } from '../../core/delivery/consumer.ts';
import { contract } from '../../core/delivery/outcome.ts';
import { worker } from '../../core/delivery/worker.ts';
import { readersOf } from '../../core/runtime/readers.ts';
import {
  definitionOf,
  handlerSeconds,
  type Receiver,
  type Role,
  type RoleContext,
} from '../../core/runtime/runtime.ts';
import { isCurrent, provide } from '../../core/runtime/services.ts';
import type { Outcome } from '../../model/messages.ts';
import type { Processor } from '../../model/processor.ts';

export const create: Role = (context) => processorWorker(context, definitionOf<Processor>(context));

export function processorWorker(context: RoleContext, processor: Processor): Receiver {
  const { runtime, self } = context;
  const { open, settle, retryOf } = contract(runtime, self.id, processor);
  let dependencies: Record<string, unknown> | undefined;

  async function build(): Promise<void> {
    const services = await provide(runtime, processor.uses, handlerSeconds(self));
    dependencies = { ...services, ...readersOf(runtime, processor.reads) };
  }

  return worker(context, {
    kind: 'follower',
    ordered: processor.ordered,
    retryOf,
    prepare: () => (dependencies && isCurrent(runtime, processor.uses, dependencies) ? undefined : build()),
    handle(delivery, handlerContext) {
      const resultOf = (outcome: Outcome): Result => {
        const { sends, reply } = settle(delivery, outcome);
        return { sends, value: delivery.entry.awaited ? reply : undefined };
      };
      const outcome = processor.handle(open(delivery), Object.assign(handlerContext, dependencies));
      return isPromise(outcome) ? Promise.resolve(outcome).then(resultOf) : resultOf(outcome);
    },
  });
}
