import { checkedKey, erasedFormsOf, opened } from '../../../core/contracts/index.ts';
import type { Delivery } from '../../../core/delivery/index.ts';
import { limits, type Ports, type Write } from '../../../core/ports/index.ts';
import { groupOf, itemsIn, type LogId, putRecord, recordOf } from '../../../core/store/index.ts';
import type { Envelope, MessageType } from '../../../model/messages.ts';
import { storedTypeOf } from '../../../model/share.ts';
import type { Workflow } from '../../../model/workflows/workflow.ts';
import { bufferedTypes, keyedPersonalTypes, racedTypes, waitsIn } from '../machine/declared.ts';
import type { Mediator } from './mediator.ts';
import { wakeRun } from './messages.ts';
import { type RunName, runName, runPartition } from './names.ts';
import { noteRun } from './reached.ts';
import type { Arrival, Run } from './stored.ts';
import { type BufferedMessage, bufferKey, bufferRange } from './stored-buffer.ts';

/** A message that arrives before its run expires after this time, because the run may never start. */
const KEEP_EARLY_SECONDS = 2 * limits.delayDays * 86_400;

/** The keys of the runs that may wait for this message. */
export function awaitingKeys(workflow: Workflow, message: Envelope): string[] {
  const stored = storedTypeOf(message);
  const keys = waitsIn(workflow)
    .filter(({ types }) => types.some(({ type }) => type === stored))
    .map((step) => checkedKey(step.key ? step.key(message) : message.key, `The key of step ${step.name}`));
  const cancels = workflow.cancelOn?.some(({ type }) => type === stored);
  return [...new Set(cancels || startsAgain(workflow, stored) ? [...keys, message.key] : keys)];
}

function startsAgain({ start, startAgain }: Workflow, type: string): boolean {
  return startAgain === true && start?.type === type;
}

/** The provenance of the run that this event starts. */
export function provenanceOf({ envelope, entry }: Delivery): Run['provenance'] {
  return { correlationId: envelope.correlationId, causationId: envelope.id, hops: entry.hops + 1 };
}

/** Returns the write that buffers a message for a run. It conflicts if another message has taken the same number. */
export async function bufferMessage(
  { runtime, id, workflow }: Mediator,
  name: RunName,
  run: Run | undefined,
  delivery: Delivery,
  log: LogId,
): Promise<Write> {
  const { type, version, data, caller } = delivery.envelope;
  const keyed = keyedPersonalTypes(workflow).find((one) => one.type === type);
  if (keyed && !leadsHereOnceErased(workflow, keyed, name, delivery))
    await noteRun(runtime, name, keyed, { type, version, data, caller, erasedFor: delivery.entry.erasedFor });
  const lasts = await lastOfRivals({ runtime, workflow }, name, type);
  const number = nextNumber(lasts, run, type);
  const provenance = startsAgain(workflow, type) ? provenanceOf(delivery) : undefined;
  const time = storedAt(delivery);
  const [last] = lasts;
  const { sentAt, clockBehind } = delivery.entry;
  const isRaced = racedTypes(workflow).some((raced) => raced.type === type);
  const order = {
    log: isRaced && (sentAt === undefined || clockBehind) ? groupOf(log).slice(0, 16) : undefined,
    // It is kept for every type, because a later deploy may add this type to a `waitForAny`.
    lastOutOfOrder: last && time < last.time ? number : last?.lastOutOfOrder,
  };
  const message: BufferedMessage = { number, version, data, caller, time, provenance, ...order };
  return putRecord(runtime, bufferKey(name, type, number), message, {
    expect: 0,
    wakeups: [wakeRun({ mediator: id, id: name.id }, `${type}-${number}`)],
    expires:
      run && (run.endedAt === undefined || provenance)
        ? undefined
        : Math.floor(runtime.clock.now() / 1000) + KEEP_EARLY_SECONDS,
  });
}

/** Whether an erasure will get this run's key from the log, which has the message erased and without its correction. */
function leadsHereOnceErased(
  workflow: Workflow,
  type: MessageType,
  { id }: RunName,
  { envelope, correction }: Delivery,
): boolean {
  if (correction?.replacement) return false;
  try {
    return erasedFormsOf(type, envelope).every((data) =>
      awaitingKeys(workflow, opened(type, { ...envelope, version: type.version, data })).some(
        (key) => runName(workflow.name, key).id === id,
      ),
    );
  } catch {
    return false;
  }
}

type Lasts = readonly (BufferedMessage | undefined)[];

/** The last buffered message of the type itself, and then of each of its rivals. */
function lastOfRivals(
  { runtime, workflow }: Pick<Mediator, 'runtime' | 'workflow'>,
  run: RunName,
  type: string,
): Promise<Lasts> {
  return Promise.all(rivalsOf(workflow, type).map((rival) => lastBuffered(runtime, run, rival)));
}

function nextNumber(lasts: Lasts, run: Run | undefined, type: string): number {
  const numbers = lasts.map((last) => last?.number ?? 0);
  // Messages that were consumed may have expired, and a message with one of their numbers would be skipped.
  return Math.max(...numbers, run?.taken[type] ?? 0, ...(run?.takenAhead?.[type] ?? [])) + 1;
}

/** On DynamoDB, a cursor may be seen to have passed a message a moment before that message can be read in the buffer. */
export async function awaitBuffering(mediator: Mediator, run: Run, { type }: MessageType): Promise<void> {
  const { store } = mediator.runtime;
  if (!store.awaitWrite) return;
  const lasts = await lastOfRivals(mediator, run, type);
  const next = nextNumber(lasts, run, type);
  // A rival that was buffered at the same moment has the same number.
  const numbers = lasts.some(Boolean) ? [next - 1, next] : [next];
  await Promise.all(numbers.map((number) => store.awaitWrite?.(bufferKey(run, type, number))));
}

/** The type itself, and then the types whose order of arrival a run may compare with this one's. */
function rivalsOf(workflow: Workflow, type: string): string[] {
  const races = workflow.startAgain ? [bufferedTypes(workflow)] : waitsIn(workflow).map(({ types }) => types);
  const names = races.map((types) => types.map((one) => one.type));
  return [...new Set([type, ...names.filter((race) => race.includes(type)).flat()])];
}

function byArrival(a: Arrival, b: Arrival): number {
  return a.time - b.time || a.number - b.number;
}

/** A buffered message that a run may consume. */
export interface Found {
  readonly type: string;
  readonly message: BufferedMessage;
  /** A message with a lower number has a later time, and stays for a later wait. */
  readonly passedLate: boolean;
}

/** Finds the first message of the type that was stored by `cutoff`, and that the run has not consumed. */
export async function findBuffered(
  ports: Ports,
  run: Run,
  type: string,
  cutoff = Infinity,
): Promise<Found | undefined> {
  for await (const found of unconsumed(ports, run, type, cutoff)) return found;
  return undefined;
}

/** Finds the message of these types that was stored first, whichever reached the run first. */
export async function findEarliest(
  ports: Ports,
  run: Run,
  types: readonly MessageType[],
  cutoff: number,
): Promise<Found | undefined> {
  const all = await Promise.all(types.map(({ type }) => contenders(ports, run, type, cutoff)));
  // Clocks differ, so within one log the order counts and the times do not.
  const firstOfEachLog = new Map<string | Found, Found>();
  for (const found of all.flat().sort((a, b) => b.message.number - a.message.number))
    firstOfEachLog.set(found.message.log ?? found, found);
  return [...firstOfEachLog.values()].sort((a, b) => byArrival(a.message, b.message))[0];
}

/** The messages of one type that may be its earliest. Times only rise after the last that came out of order. */
async function contenders(ports: Ports, run: Run, type: string, cutoff: number): Promise<Found[]> {
  const found: Found[] = [];
  let last: BufferedMessage | undefined;
  for await (const one of unconsumed(ports, run, type, cutoff)) {
    found.push(one);
    last ??= await lastBuffered(ports, run, type);
    if (one.message.number >= (last?.lastOutOfOrder ?? 0)) break;
  }
  return found;
}

async function* unconsumed(ports: Ports, run: Run, type: string, cutoff: number): AsyncGenerator<Found> {
  const ahead = run.takenAhead?.[type] ?? [];
  const range = { ...bufferRange(run, type, (run.taken[type] ?? 0) + 1), limit: 1 };
  let passedLate = false;
  // Messages from different logs arrive in any order, so a message that is in time may follow a late one.
  for await (const item of itemsIn(ports, runPartition(run), range)) {
    const { value: message } = await recordOf<BufferedMessage>(ports, item);
    if (ahead.includes(message.number)) continue;
    const found = { type, message, passedLate };
    // What came before the run's own start was meant for an earlier run, and is not read again.
    if (run.again && !message.provenance && byArrival(message, run.again.from) < 0) consume(run, found);
    else {
      if (message.time <= cutoff) yield found;
      passedLate = true;
    }
  }
}

export function consume(run: Run, { type, message, passedLate }: Found): void {
  const ahead = run.takenAhead?.[type] ?? [];
  if (!passedLate) run.taken[type] = message.number;
  const stillAhead = [...ahead, message.number].filter((number) => number > (run.taken[type] ?? 0));
  if (ahead.length + stillAhead.length > 0) run.takenAhead = { ...run.takenAhead, [type]: stillAhead };
}

/** When a message was first stored, or was due if it was delayed. This decides whether it is in time. */
export function storedAt({ entry, envelope }: Pick<Delivery, 'entry' | 'envelope'>): number {
  return entry.sentAt ?? Date.parse(envelope.time);
}

async function lastBuffered(ports: Ports, run: RunName, type: string): Promise<BufferedMessage | undefined> {
  const range = { ...bufferRange(run, type, 1), reverse: true, limit: 1 };
  const { items } = await ports.store.query(runPartition(run), range);
  return items[0] && (await recordOf<BufferedMessage>(ports, items[0])).value;
}
