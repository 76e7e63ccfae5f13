import { checkedKey } from '../../../core/contracts/index.ts';
import type { Delivery } from '../../../core/delivery/index.ts';
import { limits, type Ports, type Write } from '../../../core/ports/index.ts';
import { itemsIn, putRecord, recordOf } from '../../../core/store/index.ts';
import type { Envelope } from '../../../model/messages.ts';
import type { Workflow } from '../../../model/workflows/workflow.ts';
import { waitsIn } from '../machine/declared.ts';
import type { Mediator } from './mediator.ts';
import { wakeRun } from './messages.ts';
import {
  type BufferedMessage,
  bufferKey,
  bufferRange,
  type Run,
  type RunName,
  runPartition,
} from './stored.ts';

/** A message that arrives before its run expires after this time, because the run may never start. */
const KEEP_EARLY_SECONDS = 2 * limits.delayDays * 86_400;

/** The keys of the runs that may wait for this message. */
export function awaitingKeys(workflow: Workflow, message: Envelope): string[] {
  const keys = waitsIn(workflow)
    .filter((step) => step.type.type === message.type)
    .map((step) => checkedKey(step.key ? step.key(message) : message.key, `The key of step ${step.name}`));
  return [...new Set(keys)];
}

/** Returns the write that buffers a message for a run. It conflicts if another message has taken the same number. */
export async function bufferMessage(
  { runtime, id }: Mediator,
  name: RunName,
  run: Run | undefined,
  delivery: Delivery,
): Promise<Write> {
  const { type, version, data, caller } = delivery.envelope;
  const number = (await lastNumber(runtime, name, type)) + 1;
  const message: BufferedMessage = { number, version, data, caller, time: storedAt(delivery) };
  return putRecord(runtime, bufferKey(name, type, number), message, {
    expect: 0,
    wakeups: [wakeRun({ mediator: id, id: name.id }, `${type}-${number}`)],
    expires: run ? undefined : Math.floor(runtime.clock.now() / 1000) + KEEP_EARLY_SECONDS,
  });
}

/** Consumes the first message of the type that was stored by `cutoff`, and that no wait of the run has consumed. */
export async function takeBuffered(
  ports: Ports,
  run: Run,
  type: string,
  cutoff: number,
): Promise<BufferedMessage | undefined> {
  const ahead = run.takenAhead?.[type] ?? [];
  const range = { ...bufferRange(run, type, (run.taken[type] ?? 0) + 1), limit: 1 };
  let passedLate = false;
  // Messages from different logs arrive in any order, so a message that is in time may follow a late one.
  for await (const item of itemsIn(ports, runPartition(run), range)) {
    const { value: message } = await recordOf<BufferedMessage>(ports, item);
    if (ahead.includes(message.number)) continue;
    if (message.time > cutoff) {
      passedLate = true;
      continue;
    }
    if (!passedLate) run.taken[type] = message.number;
    const stillAhead = [...ahead, message.number].filter((number) => number > (run.taken[type] ?? 0));
    if (ahead.length + stillAhead.length > 0) run.takenAhead = { ...run.takenAhead, [type]: stillAhead };
    return message;
  }
  return undefined;
}

/** When a message was first stored, or was due if it was delayed. This decides whether it is in time. */
export function storedAt({ entry, envelope }: Pick<Delivery, 'entry' | 'envelope'>): number {
  return entry.sentAt ?? Date.parse(envelope.time);
}

async function lastNumber(ports: Ports, run: RunName, type: string): Promise<number> {
  const range = { ...bufferRange(run, type, 1), reverse: true, limit: 1 };
  const { items } = await ports.store.query(runPartition(run), range);
  return items[0] ? (await recordOf<BufferedMessage>(ports, items[0])).value.number : 0;
}
