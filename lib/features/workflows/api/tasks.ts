import * as z from 'zod/mini';
import { type JsonSchema, jsonSchemaOf } from '../../../core/contracts/index.ts';
import { paging } from '../../../http/parameters.ts';
import type { ApiContext } from '../../../http/route.ts';
import type { App } from '../../../model/app.ts';
import { type AskStep, everyStep } from '../../../model/workflows/steps.ts';
import { findWorkflow } from '../machine/declared.ts';
import { graphOf } from '../machine/graph.ts';
import type { Task } from '../runs/stored-tasks.ts';
import { taskStatusOf } from '../runs/tasks.ts';

/** A cursor of the lists of runs and tasks is a key of an index. */
export const indexPaging = {
  ...paging,
  cursor: z.optional(z.string().check(z.regex(/^\d{14}\.[\w~-]{1,100}$/, 'is not a cursor of this list'))),
};

export function iso(time: number): string;
export function iso(time: number | undefined): string | undefined;
export function iso(time: number | undefined): string | undefined {
  return time === undefined ? undefined : new Date(time).toISOString();
}

/** The step that opened a task, unless a deploy has removed it. */
export function askStepOf(app: App, { run, step: name }: Task): AskStep | undefined {
  const version = findWorkflow(app, run.workflow)?.definition.versions.find(
    (steps) => graphOf(steps).shape === run.shape,
  );
  const step = everyStep(version?.blocks ?? []).find((found) => found.name === name);
  return step?.kind === 'ask' ? step : undefined;
}

/** A task as the API shows it. */
export interface ShownTask extends Omit<Task, 'run' | 'openedAt' | 'deadline' | 'closedAt'> {
  readonly workflow: string;
  readonly key: string;
  readonly openedAt: string;
  readonly deadline: string;
  readonly closedAt?: string;
  /** The schema of the answer. */
  readonly schema: JsonSchema;
}

export function describeTask({ app, runtime }: ApiContext, task: Task): ShownTask {
  const { run, openedAt, deadline, closedAt, ...fields } = task;
  const schema = askStepOf(app, task)?.answer;
  return {
    ...fields,
    workflow: run.workflow,
    key: run.key,
    status: taskStatusOf(task, runtime.clock.now()),
    openedAt: iso(openedAt),
    deadline: iso(deadline),
    closedAt: iso(closedAt),
    schema: schema ? jsonSchemaOf(schema) : {},
  };
}
