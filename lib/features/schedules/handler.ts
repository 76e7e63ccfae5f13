import { postToInbox } from '../../core/log/index.ts';
import { definitionOf, eachRecord, type HandlerFactory, splitByKind } from '../../core/runtime/index.ts';
import { readRecord, write } from '../../core/store/index.ts';
import type { Schedule } from '../../model/schedule.ts';
import { inboxCommand, processorWorker } from '../processors/index.ts';
import { type NextTick, scheduleKey, TICK, type TickMessage } from './stored.ts';
import { asProcessor, putTick, tickAfter } from './ticks.ts';

export const create: HandlerFactory = (context) => {
  const { runtime } = context;
  const { id } = context.self;

  // The tick's inbox message and the next timer are one write, so no tick is skipped or repeated.
  const ticks = eachRecord<TickMessage>(context, async ({ message }) => {
    const stored = await readRecord<NextTick>(runtime, scheduleKey(id));
    if (stored?.revision !== message.revision || stored.value.at === undefined) return;
    const time = new Date(stored.value.at).toISOString();
    const tick = inboxCommand({ type: TICK, data: { time }, source: id, to: id }, time);
    const next = await putTick(
      runtime,
      id,
      stored.value,
      tickAfter(stored.value, stored.value.at),
      stored.revision,
    );
    const conflicts = await write(runtime, [await postToInbox(runtime, time, tick), next]);
    // After the clock was set back, this tick may have run already. The schedule must still go on.
    if (conflicts.some(({ index }) => index === 0)) await write(runtime, [next]);
  });

  return splitByKind('tick', ticks, processorWorker(context, asProcessor(definitionOf<Schedule>(context))));
};
