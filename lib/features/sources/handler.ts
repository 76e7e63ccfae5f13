import { definitionOf, eachRecord, type HandlerFactory } from '../../core/runtime/index.ts';
import type { OutsideEvent, Source } from '../../model/source.ts';
import { processorWorker } from '../processors/index.ts';
import { admit, asProcessor } from './outside.ts';

/** A source's queue carries outside events as their bus delivers them, and the wake-ups for the stored ones. */
export const create: HandlerFactory = (context) => {
  const { runtime, self } = context;
  const source = definitionOf<Source>(context);
  const work = processorWorker(context, asProcessor(source));
  const store = eachRecord(context, async ({ message }) => {
    await admit(runtime, self.id, source, message as unknown as OutsideEvent);
  });
  return async (records, deadline) => {
    const wakes = records.filter(({ message }) => message.kind === 'wake');
    const outside = records.filter((record) => !wakes.includes(record));
    // Outside events are stored first, because the queue has their only copy and a handler may end the process.
    return [...(await store(outside, deadline)), ...(await work(wakes, deadline))];
  };
};
