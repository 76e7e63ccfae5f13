import { deliveryTime, storable } from '../../core/contracts/index.ts';
import { BatonError } from '../../model/errors.ts';
import type { AskStep, RunData, SleepStep, WaitStep } from '../../model/workflows/steps.ts';
import { evaluate } from './data.ts';
import { cutoffOf, hasCaughtUp, setTimer } from './deadline.ts';
import { takeMail } from './mail.ts';
import type { OpenStep } from './run.ts';
import { putTask, readTask, type Task, taskId } from './tasks.ts';
import { beginStep, type Ending, stage, type Turn } from './turn.ts';

type Waiting = WaitStep | AskStep | SleepStep;

const MAX_TITLE = 500;
const MAX_TASK_BYTES = 100_000;

export async function beginWait(turn: Turn, step: Waiting, data: RunData): Promise<OpenStep> {
  const { run, now } = turn;
  const { name, kind } = step;
  const deadline = deadlineOf(step, data, now);
  const type = kind === 'wait' ? step.type.type : undefined;
  const task = kind === 'ask' ? taskId(run, run.steps + 1) : undefined;
  if (kind === 'ask') {
    const { workflow, id, key, mediator, shape } = run;
    const asked: Task = {
      id: task as string,
      run: { workflow, id, key, mediator, shape },
      step: name,
      title: String(evaluate(step.title, data)).slice(0, MAX_TITLE),
      data: taskData(step.data?.(data) ?? null),
      openedAt: now,
      deadline,
      status: 'open',
    };
    stage(turn, await putTask(turn.runtime, asked, 0));
  }
  const open = await beginStep(turn, { name, kind, type, status: 'waiting', deadline, task });
  setTimer(turn, open, 'deadline');
  return open;
}

function taskData(data: unknown): unknown {
  const kept = storable(data, 'data');
  const bytes = Buffer.byteLength(JSON.stringify(kept));
  if (bytes <= MAX_TASK_BYTES) return kept;
  throw new BatonError(
    'data-too-large',
    `data: ${bytes} bytes is past a task's limit of ${MAX_TASK_BYTES} bytes`,
  );
}

function deadlineOf(step: Waiting, data: RunData, now: number): number {
  const time = evaluate<number | Date>(step.kind === 'sleep' ? step.time : step.seconds, data);
  try {
    return (
      deliveryTime(time instanceof Date ? { deliverAt: time } : { delaySeconds: Number(time) }, now, '') ??
      now
    );
  } catch (cause) {
    throw new BatonError('invalid-wait', `The wait is ${time}, but must be a time of up to a year`, {
      cause,
    });
  }
}

/** What came in time counts, even if it is only seen after the deadline. */
export async function moveWait(turn: Turn, step: Waiting, open: OpenStep): Promise<Ending | undefined> {
  if (step.kind === 'ask') return moveTask(turn, open);
  const { run, runtime, now } = turn;
  const deadline = open.record.deadline as number;
  if (run.failure) return { status: 'cancelled' };
  if (step.kind === 'sleep') return now >= deadline ? { status: 'succeeded' } : undefined;
  async function take(type: string): Promise<Ending | undefined> {
    const mail = await takeMail(runtime, run, type, cutoffOf(open.record));
    return mail && { status: 'succeeded', result: { version: mail.version, data: mail.data } };
  }

  const taken = await take(step.type.type);
  if (taken || now < deadline || !(await hasCaughtUp(turn, step.type, open))) return taken;
  // A message may have arrived between the two looks.
  return (await take(step.type.type)) ?? { status: 'timed-out' };
}

export async function moveTask(turn: Turn, { record }: OpenStep): Promise<Ending | undefined> {
  const { run, runtime, now } = turn;
  const { value: task, revision } = await readTask(runtime, record.task as string);
  if (task.status === 'answered')
    return { status: 'succeeded', result: { data: { answer: task.answer, by: task.by } } };
  if (!run.failure && now < task.deadline) return undefined;
  const status = run.failure ? 'cancelled' : 'timed-out';
  stage(turn, await putTask(runtime, { ...task, status, closedAt: now }, revision));
  return { status };
}
