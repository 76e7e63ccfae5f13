import * as z from 'zod/mini';
import { checkedKey } from '../../../core/contracts/index.ts';
import { limits, Unavailable } from '../../../core/ports/index.ts';
import { CONFLICT, poll, retryOnConflict, tryWrite } from '../../../core/store/index.ts';
import { keyInput, wholeNumber } from '../../../http/parameters.ts';
import { type Route, route } from '../../../http/route.ts';
import type { App, Declared } from '../../../model/app.ts';
import { BatonError, notFound, unknownName } from '../../../model/errors.ts';
import { everyStep } from '../../../model/workflows/steps.ts';
import type { Workflow } from '../../../model/workflows/workflow.ts';
import { findWorkflow, workflowsOf } from '../machine/declared.ts';
import { startEventTime } from '../runs/mediator.ts';
import { keyIn, runName, runPartition } from '../runs/names.ts';
import { cancelRun, readRun } from '../runs/run.ts';
import { earlierRuns } from '../runs/start-again.ts';
import { RUN_STATUSES } from '../runs/status.ts';
import { statusOf } from '../runs/stored.ts';
import { answerTask, readTask } from '../runs/tasks.ts';
import { incidentsOfRun, incidentsOfStart } from './incidents.ts';
import { listOpenTasks, listRuns, listSteps, previewOf, resultsOf } from './read.ts';
import { earlierSummaryOf, itemCountsOf, summaryOf } from './summary.ts';
import { askStepOf, describeTask, indexPaging, iso } from './tasks.ts';

/** How long a cancellation waits for a run whose starting event is stored. */
const START_SECONDS = 10;

export const workflowRoutes: readonly Route[] = [
  route({
    method: 'GET',
    path: '/workflows',
    access: 'consume',
    summary: "List the app's workflows",
    handle: (_, { app }) => ({
      workflows: workflowsOf(app).map(({ id, domain, definition }) => ({
        name: definition.name,
        id,
        domain,
        description: definition.description,
        on: definition.start?.type,
        cancelOn: definition.cancelOn?.map(({ type }) => type),
        startAgain: definition.startAgain,
        steps: everyStep(definition.versions[0].blocks).map(({ name, kind }) => ({ name, kind })),
      })),
    }),
  }),
  route({
    method: 'GET',
    path: '/workflows/{name}/runs',
    access: 'consume',
    summary: "List a workflow's runs, the newest first",
    query: z.object({
      ...indexPaging,
      status: z.optional(z.enum(RUN_STATUSES)),
      results: z.optional(z.enum(['true', 'false'])),
    }),
    async handle({ params, query }, { app, runtime }) {
      const { name } = workflowNamed(app, params.name).definition;
      const { items, cursor } = await listRuns(runtime, name, query);
      const results = query.results === 'true' ? await resultsOf(runtime, items) : [];
      const runs = items.map((run, index) => ({
        ...summaryOf(run),
        result: results[index]?.value,
        resultOmitted: results[index]?.omitted,
      }));
      return { runs, cursor };
    },
  }),
  route({
    method: 'GET',
    path: '/workflows/{name}/runs/{key+}',
    access: 'consume',
    summary: "Get a run's status and steps",
    query: z.object({
      limit: z._default(wholeNumber(1, limits.pageSize), limits.pageSize),
      cursor: z.optional(wholeNumber(0, 1e8)),
    }),
    async handle({ params, query }, { app, runtime }) {
      const { id, definition: workflow } = workflowNamed(app, params.name);
      const key = checkedKey(params.key, 'key');
      const run = (await readRun(runtime, runName(workflow.name, key)))?.value;
      if (!run) {
        const time = await startEventTime(runtime, { id, workflow }, key);
        if (time === undefined) throw unknownRun(workflow.name, key);
        const summary = {
          workflow: workflow.name,
          key,
          status: 'running',
          startedAt: iso(time),
          updatedAt: iso(time),
        };
        const incidents = await incidentsOfStart(runtime, { id, workflow }, key);
        return { ...summary, incidents, steps: [], cursor: null };
      }
      if (run.expired) {
        const message = `Run ${JSON.stringify(key)} of workflow ${workflow.name} ended as ${statusOf(run)}, and has expired`;
        throw new BatonError('run-expired', message, { status: 410 });
      }
      const after = query.cursor ?? run.again?.afterStep ?? 0;
      const { items, cursor } = await listSteps(runtime, run, { limit: query.limit, after });
      const [input, result] = (await runtime.store.getMany([keyIn(run, 'input'), keyIn(run, 'result')])).map(
        (item) => previewOf(item),
      );
      return {
        ...summaryOf(run),
        input: input?.value,
        inputOmitted: input?.omitted,
        result: result?.value,
        resultOmitted: result?.omitted,
        incidents: await incidentsOfRun(runtime, run),
        earlier: run.again && (await earlierRuns(runtime, run)).map(earlierSummaryOf),
        steps: items.map((step) => ({
          ...step,
          items: itemCountsOf(run, step),
          startedAt: iso(step.startedAt),
          endedAt: iso(step.endedAt),
          deadline: iso(step.deadline),
        })),
        cursor,
      };
    },
  }),
  route({
    method: 'POST',
    path: '/workflows/{name}/cancel',
    access: 'operate',
    summary: 'Stop a run, and compensate what it has done',
    body: z.object({ key: keyInput, reason: z.optional(z.string().check(z.maxLength(1000))) }),
    responses: { 202: 'The run is being compensated', 409: 'It has ended' },
    async handle({ params, body, actor }, { app, runtime }) {
      const { id, definition: workflow } = workflowNamed(app, params.name);
      const { name } = workflow;
      const key = checkedKey(body.key, 'key');
      const run = runName(name, key);
      const waitSeconds =
        (await startEventTime(runtime, { id, workflow }, key)) === undefined ? 0 : START_SECONDS;
      const reason = `${actor} cancelled it${body.reason ? `: ${body.reason}` : ''}`;
      return retryOnConflict(async () => {
        const deadline = runtime.clock.now() + waitSeconds * 1000;
        const stored = await poll(runtime, [runPartition(run)], waitSeconds, () => readRun(runtime, run));
        // The target may end a wait early, and the run may then be about to start.
        if (!stored && runtime.clock.now() < deadline) throw new Unavailable('The run has not started yet');
        if (!stored) throw unknownRun(name, key);
        const { endedAt, failure } = stored.value;
        if (endedAt !== undefined)
          throw new BatonError('run-ended', `The run has ended as ${statusOf(stored.value)}`, {
            status: 409,
          });
        if (
          !failure &&
          !(await tryWrite(runtime, [await cancelRun(runtime, stored, { failure: reason, cancelled: true })]))
        )
          return CONFLICT;
        return Response.json({ workflow: name, key, earlierReason: failure }, { status: 202 });
      });
    },
  }),
  route({
    method: 'GET',
    path: '/tasks',
    access: 'operate',
    summary: 'List open human tasks, the most urgent first',
    query: z.object(indexPaging),
    async handle({ query }, context) {
      const { items, cursor } = await listOpenTasks(context.runtime, query);
      return { tasks: items.map((task) => describeTask(context, task)), cursor };
    },
  }),
  route({
    method: 'GET',
    path: '/tasks/{id}',
    access: 'operate',
    summary: 'Get a task, open or closed',
    handle: async ({ params }, context) =>
      describeTask(context, (await readTask(context.runtime, params.id)).value),
  }),
  route({
    method: 'POST',
    path: '/tasks/{id}',
    access: 'operate',
    summary: 'Answer a task. The body is the answer.',
    body: z.unknown(),
    responses: { 200: 'The answered task', 409: 'It is closed' },
    async handle({ params, body, actor }, context) {
      const task = await answerTask(context.runtime, params.id, { answer: body, by: actor }, (open) => {
        const schema = askStepOf(context.app, open)?.answer;
        if (schema) return schema;
        throw new BatonError('unknown-steps', "The task's step is no longer in the workflow", {
          status: 409,
        });
      });
      return describeTask(context, task);
    },
  }),
];

function workflowNamed(app: App, name: string): Declared<Workflow> {
  const found = findWorkflow(app, name);
  if (found) return found;
  const known = workflowsOf(app).map(({ definition }) => definition.name);
  throw unknownName('unknown-workflow', 'workflow', name, known);
}

function unknownRun(workflow: string, key: string): BatonError {
  return notFound('unknown-run', `Workflow ${workflow} has no run ${JSON.stringify(key)}`);
}
