import { parse, storable } from '../../core/contracts/index.ts';
import type { Ports, Write } from '../../core/ports/index.ts';
import { putRecord, readRecord, type Stored, sortable, write } from '../../core/store/index.ts';
import { BatonError } from '../../model/errors.ts';
import type { Schema } from '../../model/schema.ts';
import { wakeRun } from './messages.ts';
import { keyIn, type Run, type RunName } from './run.ts';

/** A question for a person. Whoever closes it first, by compare-and-set, decides how its step ends. */
export interface Task {
  readonly id: string;
  readonly run: Pick<Run, 'workflow' | 'id' | 'key' | 'mediator' | 'shape'>;
  readonly step: string;
  readonly title: string;
  readonly data: unknown;
  readonly openedAt: number;
  readonly deadline: number;
  readonly status: 'open' | 'answered' | 'timed-out' | 'cancelled';
  readonly answer?: unknown;
  readonly by?: string;
  readonly closedAt?: number;
}

/** Lists open tasks by their deadline. */
export const OPEN_TASKS = [0, 'tasks#open'] as const;

const TASK_ID = /^([a-z][a-z0-9-]{0,39})~([0-9a-f]{32})~([1-9]\d{0,8})$/;

export function taskId({ workflow, id }: RunName, step: number): string {
  return `${workflow}~${id}~${step}`;
}

export async function readTask(ports: Ports, id: string): Promise<Stored<Task>> {
  const [, workflow, run = '', step] = TASK_ID.exec(id) ?? [];
  const stored =
    workflow && (await readRecord<Task>(ports, keyIn({ workflow, id: run }, 'task', Number(step))));
  if (stored) return stored;
  throw new BatonError('unknown-task', 'id: there is no such task', { status: 404 });
}

export function putTask(ports: Ports, task: Task, expect: number): Promise<Write> {
  const { id, run, status, deadline } = task;
  const entry = { partition: OPEN_TASKS[1], sort: `${sortable(deadline, 14)}.${id}` };
  return putRecord(ports, keyIn(run, 'task', Number(id.split('~')[2])), task, {
    expect,
    indexes: status === 'open' ? [entry] : undefined,
    wakeups: status === 'answered' ? [wakeRun(run, id)] : undefined,
  });
}

/** A task is closed from its deadline on, whether or not its run has noticed. */
export function statusOf({ status, deadline }: Task, now: number): Task['status'] {
  return status === 'open' && now >= deadline ? 'timed-out' : status;
}

export async function answerTask(
  ports: Ports,
  id: string,
  { answer, by }: { answer: unknown; by: string },
  schemaOf: (task: Task) => Schema,
): Promise<Task> {
  for (;;) {
    const { value: task, revision } = await readTask(ports, id);
    const now = ports.clock.now();
    const status = statusOf(task, now);
    if (status !== 'open') {
      const how = {
        answered: `${task.by} has answered it`,
        'timed-out': 'its deadline has passed',
        cancelled: 'its run has stopped',
      };
      throw new BatonError('task-closed', `The task is closed: ${how[status]}`, { status: 409 });
    }
    const kept = storable(answer, 'answer');
    parse(schemaOf(task), structuredClone(kept), 'answer', 'invalid-answer');
    const answered: Task = { ...task, status: 'answered', answer: kept, by, closedAt: now };
    if ((await write(ports, [await putTask(ports, answered, revision)])).length === 0) return answered;
  }
}
