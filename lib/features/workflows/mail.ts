import { checkedKey } from '../../core/contracts/index.ts';
import type { Delivery } from '../../core/delivery/index.ts';
import { type ItemKey, limits, type Ports, type Range, type Write } from '../../core/ports/index.ts';
import { itemsIn, putRecord, recordOf } from '../../core/store/index.ts';
import type { Envelope } from '../../model/messages.ts';
import { everyStep } from '../../model/workflows/steps.ts';
import type { Workflow } from '../../model/workflows/workflow.ts';
import { wakeRun } from './messages.ts';
import { keyIn, type Run, type RunName, runPartition, type Versioned } from './run.ts';
import type { Mediator } from './turn.ts';

/** An event or a signal, kept for a run until one of its waits takes it. */
export interface Mail extends Versioned {
  /** From 1, for each run and type. */
  readonly number: number;
  readonly time: number;
}

/** A run may never come for an event, so one that is ahead of its run is not kept for good. */
const KEEP_EARLY_SECONDS = 2 * limits.delayDays * 86_400;

/** The keys of the runs that may wait for this message. */
export function awaitingKeys({ versions }: Workflow, message: Envelope): string[] {
  const keys = versions
    .flatMap(({ blocks }) => everyStep(blocks))
    .filter((step) => step.kind === 'wait')
    .filter((step) => step.type.type === message.type)
    .map((step) => checkedKey(step.key ? step.key(message) : message.key, `The key of step ${step.name}`));
  return [...new Set(keys)];
}

/** The write that keeps a message for a run. It conflicts with another that took its number. */
export async function putMail(
  { runtime, id }: Mediator,
  name: RunName,
  run: Run | undefined,
  delivery: Delivery,
): Promise<Write> {
  const { type, version, data } = delivery.envelope;
  const number = (await lastNumber(runtime, name, type)) + 1;
  const mail: Mail = { number, version, data, time: storedAt(delivery) };
  return putRecord(runtime, mailKey(name, type, number), mail, {
    expect: 0,
    wakeups: [wakeRun({ mediator: id, id: name.id }, `${type}-${number}`)],
    expires: run ? undefined : Math.floor(runtime.clock.now() / 1000) + KEEP_EARLY_SECONDS,
  });
}

/** Takes the first message of the type that was stored by `cutoff`, and that no wait of the run has taken. */
export async function takeMail(
  ports: Ports,
  run: Run,
  type: string,
  cutoff: number,
): Promise<Mail | undefined> {
  const ahead = run.takenAhead?.[type] ?? [];
  const range = { ...rangeFrom(run, type, (run.taken[type] ?? 0) + 1), limit: 1 };
  let passedLate = false;
  // Messages from different logs arrive in any order, so one that is in time may stand behind a late one.
  for await (const item of itemsIn(ports, runPartition(run), range)) {
    const { value: mail } = await recordOf<Mail>(ports, item);
    if (ahead.includes(mail.number)) continue;
    if (mail.time > cutoff) {
      passedLate = true;
      continue;
    }
    if (!passedLate) run.taken[type] = mail.number;
    const stillAhead = [...ahead, mail.number].filter((number) => number > (run.taken[type] ?? 0));
    if (ahead.length + stillAhead.length > 0) run.takenAhead = { ...run.takenAhead, [type]: stillAhead };
    return mail;
  }
  return undefined;
}

/** When a message was first stored, or was due if it was delayed. This decides whether it is in time. */
export function storedAt({ entry, envelope }: Pick<Delivery, 'entry' | 'envelope'>): number {
  return entry.sentAt ?? Date.parse(envelope.time);
}

function mailKey(run: RunName, type: string, number: number): ItemKey {
  return keyIn(run, `mail#${type}`, number);
}

function rangeFrom(run: RunName, type: string, number: number): Range {
  return { from: mailKey(run, type, number).sk, to: `mail#${type}#~` };
}

async function lastNumber(ports: Ports, run: RunName, type: string): Promise<number> {
  const { items } = await ports.store.query(runPartition(run), {
    ...rangeFrom(run, type, 1),
    reverse: true,
    limit: 1,
  });
  return items[0] ? (await recordOf<Mail>(ports, items[0])).value.number : 0;
}
