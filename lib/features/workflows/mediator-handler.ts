import {
  contract,
  type Delivery,
  loadCursor,
  mayHaveCrashed,
  type Reply,
  type Result,
  worker,
} from '../../core/delivery/index.ts';
import type { CursorId } from '../../core/log/index.ts';
import { getOrCreate, required, type Write } from '../../core/ports/index.ts';
import { eachRecord, type HandlerFactory, type Receiver, splitByKind } from '../../core/runtime/index.ts';
import { PermanentError } from '../../model/errors.ts';
import type { Envelope } from '../../model/messages.ts';
import { advance } from './advance/advance.ts';
import { hasCome } from './deadlines/coming.ts';
import { awaitingKeys, bufferMessage } from './runs/buffer.ts';
import { answerTask, callMachineAtOnce, startMachine } from './runs/machine-calls.ts';
import { type Mediator, mediatorOf, startEventTime } from './runs/mediator.ts';
import { type MachineCall, type RunMessage, runIdOf, type StartCall } from './runs/messages.ts';
import { runName } from './runs/names.ts';
import { readRun } from './runs/run.ts';
import { RUN_FAILED, type Run, type RunFailed } from './runs/stored.ts';

const ACCEPTED: Reply = { result: null };

/** Advances a workflow's runs. Its queue gets the machine's tasks, the runs' own messages, and wake-ups for signals. */
export const create: HandlerFactory = (context) => {
  const mediator = mediatorOf(context);
  callMachineAtOnce(mediator);
  const { open } = contract(mediator.runtime, mediator.id, mediator.workflow);
  const takeInboxMessages = worker(context, {
    kind: 'per-key',
    contends: true,
    handle: (delivery, _, cursor) =>
      delivery.envelope.type === RUN_FAILED
        ? holdUntilRetried(mediator, delivery, cursor.id)
        : takeSignal(mediator, delivery, open(delivery), cursor.id),
  });

  // The messages of one run share one update. Each record waits for that update, and is delivered again if it fails.
  const takeRunMessages: Receiver = (records, deadline) => {
    const recovering = records.some(mayHaveCrashed);
    const batch = records.map((record) => ({ ...record, redelivered: recovering }));
    const all = batch.map(({ message }) => message as RunMessage | MachineCall).filter(isRunMessage);
    const updates = new Map<string, Promise<void>>();
    return eachRecord<RunMessage | MachineCall>(context, ({ message }) => {
      if (!isRunMessage(message))
        return message.kind === 'start'
          ? start(mediator, message, recovering)
          : answerTask(mediator, message);
      const id = runIdOf(message);
      const messages = all.filter((other) => runIdOf(other) === id);
      return getOrCreate(updates, id, () => advance(mediator, { id, messages, recovering }));
    })(batch, deadline);
  };
  return splitByKind('wake', takeInboxMessages, takeRunMessages);
};

function isRunMessage(message: RunMessage | MachineCall): message is RunMessage {
  return message.kind !== 'start' && message.kind !== 'answer';
}

/** A start may keep failing, as when a deploy has removed its machine. It is dropped once the run no longer needs it. */
async function start(mediator: Mediator, call: StartCall, recovering: boolean): Promise<void> {
  const { runtime, workflow } = mediator;
  const { data } = call;
  const run = recovering
    ? (await readRun(runtime, { workflow: workflow.name, id: data.run }))?.value
    : undefined;
  if (run && (run.execution !== data.execution || run.endedAt !== undefined)) return;
  await startMachine(mediator, call);
}

async function holdUntilRetried(
  { runtime, id }: Mediator,
  { envelope }: Delivery,
  cursor: CursorId,
): Promise<Result> {
  const { progress } = await loadCursor(
    runtime,
    required(runtime.wiring.subscribers[id], `the subscriber ${id}`),
    cursor,
  );
  if (progress.deliveryState.resumed) return { value: ACCEPTED };
  const { code, reason } = envelope.data as RunFailed;
  throw new PermanentError(code, reason);
}

/**
 * Buffers a signal for its runs. If the sender waits for a reply and no run can use the signal, it is refused.
 * Otherwise a signal without a run is kept, like an event that comes early.
 */
async function takeSignal(
  mediator: Mediator,
  delivery: Delivery,
  signal: Envelope,
  cursor: CursorId,
): Promise<Result> {
  const { runtime, workflow } = mediator;
  const { entry } = delivery;
  const writes: Write[] = [];
  let value = ACCEPTED;
  for (const key of awaitingKeys(workflow, signal)) {
    const name = runName(workflow.name, key);
    const run = (await readRun(runtime, name))?.value;
    const which = `run ${JSON.stringify(key)} of workflow ${workflow.name}`;
    if (run && (run.endedAt !== undefined || run.failure) && !(await willStartAgain(mediator, run))) {
      value = { refusal: { code: 'run-ended', detail: `The ${which} no longer waits for anything` } };
    } else if (!run && entry.awaited && (await startEventTime(runtime, mediator, key)) === undefined) {
      value = { refusal: { code: 'unknown-run', detail: `There is no ${which}` } };
    } else {
      writes.push(await bufferMessage(mediator, name, run, delivery, cursor));
    }
  }
  return { writes, value: entry.awaited ? (writes.length > 0 ? ACCEPTED : value) : undefined };
}

async function willStartAgain(mediator: Mediator, run: Run): Promise<boolean> {
  const { start, startAgain } = mediator.workflow;
  return start !== undefined && startAgain === true && hasCome(mediator, run, start);
}
