import { loggable } from '../ports/error-text.ts';
import type { Message, QueueRecord } from '../ports/ports.ts';
import type { FunctionContext, Receiver } from './runtime.ts';

/** Logs why work was interrupted. The queue delivers its records again. */
export function reportInterruption({ runtime, self }: FunctionContext, error: unknown): void {
  runtime.monitor.report('worker-interrupted', { subscriber: self.id, ...loggable(error) });
}

/**
 * A receiver for independent messages. They run concurrently, unless one was redelivered and so may have crashed a
 * process.
 */
export function eachRecord<M extends Message>(
  context: FunctionContext,
  handle: (record: QueueRecord<M>) => Promise<void>,
): Receiver {
  return async (records) => {
    const failed: string[] = [];
    const take = (record: QueueRecord): Promise<void> =>
      handle(record as QueueRecord<M>).catch((error) => {
        reportInterruption(context, error);
        failed.push(record.id);
      });
    if (records.some(({ redelivered }) => redelivered)) for (const record of records) await take(record);
    else await Promise.all(records.map(take));
    return failed;
  };
}

/** A receiver for messages that are handled together. If that fails, the whole batch is delivered again. */
export function wholeBatch<M extends Message>(
  context: FunctionContext,
  handle: (records: readonly QueueRecord<M>[], deadline: number) => Promise<void>,
): Receiver {
  return async (records, deadline) => {
    try {
      if (records.length > 0) await handle(records as readonly QueueRecord<M>[], deadline);
      return [];
    } catch (error) {
      reportInterruption(context, error);
      return records.map(({ id }) => id);
    }
  };
}

/** Gives the records of one kind to `first`, and the others to `rest`. */
export function splitByKind(kind: string, first: Receiver, rest: Receiver): Receiver {
  return async (records, deadline) => {
    const matching = records.filter(({ message }) => message.kind === kind);
    const others = records.filter(({ message }) => message.kind !== kind);
    return [...(await first(matching, deadline)), ...(others.length > 0 ? await rest(others, deadline) : [])];
  };
}
