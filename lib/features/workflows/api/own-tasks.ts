// The tasks that a signed-in caller may see and answer: those whose step has an `allow` that says so.
import { declaredData } from '../../../core/contracts/index.ts';
import { required } from '../../../core/ports/index.ts';
import {
  hitPagesIn,
  type Listing,
  newPage,
  readRecords,
  readValue,
  sortable,
} from '../../../core/store/index.ts';
import type { ApiContext } from '../../../http/route.ts';
import { reportThrown, verdictOf } from '../../../http/rules.ts';
import type { Caller } from '../../../model/auth.ts';
import { BatonError, isBatonError, notFound } from '../../../model/errors.ts';
import { partitionPrefixes } from '../planning/own-tasks.ts';
import { indexEntriesOfTask, OPEN_TASKS, type Task, taskKey } from '../runs/stored-tasks.ts';
import { answerTask } from '../runs/tasks.ts';
import { askStepOf, describeTask } from './tasks.ts';

const TASKS_AT_ONCE = 100;

function mayAnswer({ app, runtime }: ApiContext, caller: Caller, task: Task): boolean {
  const declaration = `step ${task.step} of workflow ${task.run.workflow}`;
  try {
    const returned = askStepOf(app, task)?.allow?.(caller, structuredClone(task.data));
    return verdictOf(runtime.monitor, declaration, 'allow', returned) === true;
  } catch (error) {
    // One task's data must not take the list away from every caller.
    reportThrown(runtime.monitor, declaration, error);
    return false;
  }
}

/** A page always ends at one of the caller's own tasks, because its cursor names that task. */
export async function listOwnTasks(
  context: ApiContext,
  caller: Caller,
  { cursor, limit }: Listing,
): Promise<{ tasks: object[]; cursor: string | null }> {
  const { app, runtime } = context;
  const prefixes = partitionPrefixes(app);
  if (prefixes.length === 0) return { tasks: [], cursor: null };
  const unexpired = sortable(runtime.clock.now() + 1, 14);
  const after = cursor && cursor > unexpired ? cursor : unexpired;
  const page = newPage<object>(limit);
  let last: string | null = null;
  for await (const hits of hitPagesIn(runtime, OPEN_TASKS, { after, limit: TASKS_AT_ONCE })) {
    const readable = hits.filter(({ pk }) => prefixes.some((prefix) => pk.startsWith(prefix)));
    for (const { value: task } of await readRecords<Task>(runtime, readable)) {
      if (task.status !== 'open' || !mayAnswer(context, caller, task)) continue;
      if (page.isFull()) return { tasks: page.items, cursor: last };
      page.add(describeTask(context, task));
      last = indexEntriesOfTask(task)?.[0]?.sort ?? null;
    }
  }
  return { tasks: page.items, cursor: null };
}

export async function answerOwnTask(
  context: ApiContext,
  id: string,
  { answer, by, caller }: { answer: unknown; by: string; caller: Caller },
): Promise<object> {
  const { app, runtime } = context;
  const key = taskKey(id);
  const isReadable = key && partitionPrefixes(app).some((prefix) => key.pk.startsWith(prefix));
  const task = isReadable ? await readValue<Task>(runtime, key) : undefined;
  if (!task || !mayAnswer(context, caller, task)) throw notFound('unknown-task', 'id: there is no such task');
  const schema = required(askStepOf(app, task), "the task's step").answer;
  try {
    const declared = declaredData(schema, answer, 'answer');
    return describeTask(
      context,
      await answerTask(runtime, id, { answer: declared, by, caller }, () => schema),
    );
  } catch (error) {
    if (isBatonError(error, 'invalid-data')) throw new BatonError('invalid-answer', error.message);
    // The message for operators says who has answered.
    if (isBatonError(error, 'task-closed'))
      throw new BatonError('task-closed', 'The task is closed', { status: 409 });
    throw error;
  }
}
