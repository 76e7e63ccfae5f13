import type { SQSBatchResponse, SQSEvent } from 'aws-lambda';
import { earlyWaker, GATHER_MS } from '../../../core/delivery/waking/early-wakeups.ts';
import type { QueueRecord, Store } from '../../../core/ports/ports.ts';
import { required } from '../../../core/ports/required.ts';
import {
  definitionOf,
  type FunctionContext,
  type HandlerFactory,
  type Runtime,
} from '../../../core/runtime/runtime.ts';
import type { SubscriberOptions } from '../../../model/subscriber.ts';
import { decode } from '../messages.ts';
import { emitFault, emitMetric } from '../monitor.ts';
import { LATE_SECONDS, namingFromEnvironment } from '../naming.ts';
import { awsRuntime } from '../runtime.ts';
import { batchResponse, type Handler, lambda, type Setup } from './lambda.ts';
import type { WithMiddleware } from './middleware.ts';

const WARNING_INTERVAL_MS = 60_000;

/** Runs a function of the plan on its queue. */
export function create({
  adapters,
  wiring,
  modules,
  readers,
  createReceiver,
  self,
  early,
  withMiddleware,
}: Pick<Setup, 'adapters' | 'wiring' | 'modules' | 'readers' | 'early'> & {
  createReceiver: HandlerFactory;
  self: FunctionContext['self'];
  /** Only the bundle of a function with middleware has this, and with it middy. */
  withMiddleware?: WithMiddleware;
}): Handler<SQSEvent, SQSBatchResponse> {
  const naming = namingFromEnvironment();
  const plain = awsRuntime(naming, adapters, wiring, readers);
  const { runtime, invoke } = earlyWaker(early ? preparingQueues(plain) : plain, early, GATHER_MS);
  const receive = createReceiver({ runtime, self, modules });
  const warnOfLiteralGroup = onceAMinute(() => {
    emitMetric(naming, 'LiteralMessageGroups', 1);
    runtime.monitor.report('literal-message-group', { subscriber: self.id, remedy: "fanOut: 'direct'" });
  });
  const warnOfLateWork = onceAMinute(() => emitFault(naming, 'Late', self.id));

  const handle: Handler<SQSEvent, SQSBatchResponse> = async ({ Records }, context) => {
    const now = runtime.clock.now();
    const deadline = now + context.getRemainingTimeInMillis();
    // A message may wait for the one before it, so a slow function is given twice its timeout.
    const lateIfSentBefore = now - Math.max(LATE_SECONDS * 1000, 2 * (deadline - now));
    const records: QueueRecord[] = [];
    for (const { messageId: id, body, attributes } of Records) {
      const message = decode(body);
      if (Number(attributes.SentTimestamp) < lateIfSentBefore) warnOfLateWork(now);
      if (message?.kind === 'wake' && attributes.MessageGroupId?.startsWith('$.')) warnOfLiteralGroup(now);
      if (message) records.push({ id, message, redelivered: Number(attributes.ApproximateReceiveCount) > 1 });
      else runtime.monitor.report('foreign-message', { subscriber: self.id, messageId: id });
    }
    return batchResponse(Records, records.length > 0 ? await invoke(() => receive(records, deadline)) : []);
  };
  if (!self.settings.hasMiddleware) return lambda(handle);
  const { middleware = [] } = definitionOf<SubscriberOptions>({ runtime, self, modules }).lambda ?? {};
  return lambda(required(withMiddleware, 'the means to run middleware')(middleware, handle));
}

/** A process's first write is followed by its first wake-up, so the queues' client is made while that write is on its way. */
function preparingQueues(runtime: Runtime): Runtime {
  const { store, queues } = runtime;
  let isFirst = true;
  const write: Store['write'] = (writes) => {
    // Sending nothing makes no call. If it fails, so does the wake-up, and that is reported.
    if (isFirst) setImmediate(() => queues.send([]).catch(() => undefined));
    isFirst = false;
    return store.write(writes);
  };
  return { ...runtime, store: { ...store, write } };
}

function onceAMinute(warn: () => void): (now: number) => void {
  let warnedAt = -Infinity;
  return (now) => {
    if (now - warnedAt < WARNING_INTERVAL_MS) return;
    warnedAt = now;
    warn();
  };
}
