import { parse, storable } from '../../../core/contracts/index.ts';
import type { Ports, Write } from '../../../core/ports/index.ts';
import type { Runtime } from '../../../core/runtime/index.ts';
import { CONFLICT, putRecord, retryOnConflict, type Stored, tryWrite } from '../../../core/store/index.ts';
import type { Caller } from '../../../model/auth.ts';
import { BatonError, notFound } from '../../../model/errors.ts';
import type { Schema } from '../../../model/schema.ts';
import { wakeRun } from './messages.ts';
import { keyIn } from './names.ts';
import { readStoredWithRun } from './run.ts';
import { indexEntriesOfTask, type Task, taskKey } from './stored-tasks.ts';

export async function readTask(ports: Ports, id: string): Promise<Stored<Task>> {
  const key = taskKey(id);
  const stored = key && (await readStoredWithRun<Task>(ports, key));
  if (stored) return stored;
  throw notFound('unknown-task', 'id: there is no such task');
}

export function putTask(runtime: Runtime, task: Task, expect: number): Promise<Write> {
  const { id, run, status } = task;
  return putRecord(runtime, keyIn(run, 'task', Number(id.split('~')[2])), task, {
    expect,
    indexes: indexEntriesOfTask(task, runtime.wiring.personal),
    wakeups: status === 'answered' ? [wakeRun(run, id)] : undefined,
  });
}

/** A task is closed from its deadline on, whether or not its run has noticed. */
export function taskStatusOf({ status, deadline }: Task, now: number): Task['status'] {
  return status === 'open' && now >= deadline ? 'timed-out' : status;
}

export function answerTask(
  runtime: Runtime,
  id: string,
  { answer, by, caller }: { answer: unknown; by: string; caller?: Caller },
  schemaOf: (task: Task) => Schema,
): Promise<Task> {
  return retryOnConflict(async () => {
    const { value: task, revision } = await readTask(runtime, id);
    const now = runtime.clock.now();
    const status = taskStatusOf(task, now);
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
    const answered: Task = { ...task, status: 'answered', answer: kept, by, caller, closedAt: now };
    return (await tryWrite(runtime, [await putTask(runtime, answered, revision)])) ? answered : CONFLICT;
  });
}
