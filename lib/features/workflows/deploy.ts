import pMap from 'p-map';
import { CALLS_AT_ONCE } from '../../core/delivery/index.ts';
import { hasNoProgress, isRetired, noteKey, readDeployed } from '../../core/deploy/index.ts';
import type { IndexHit } from '../../core/ports/index.ts';
import type { Deployment, Runtime } from '../../core/runtime/index.ts';
import { hitPagesIn, lookupAfter, readValue } from '../../core/store/index.ts';
import { findWorkflow, workflowsOf } from './machine/declared.ts';
import { graphOf } from './machine/graph.ts';
import { findBuffered } from './runs/buffer.ts';
import { listenerOf } from './runs/names.ts';
import { IN_FLIGHT, type Run, runIndex } from './runs/stored.ts';

export async function workflowDeployProblems(deployment: Deployment): Promise<string[]> {
  const checks = [nameProblems, waitingStartProblems, stepProblems];
  return (await Promise.all(checks.map((check) => check(deployment)))).flat();
}

/** Runs, and the messages that came before their run, are stored under the workflow's name. */
async function nameProblems({ runtime, app }: Deployment): Promise<string[]> {
  const problems: string[] = [];
  const workflows = workflowsOf(app);
  const { subscribers = {} } = (workflows.length > 0 && (await readDeployed(runtime))?.wiring) || {};
  for (const { id, file, definition } of workflows) {
    const former = subscribers[id]?.storesUnder ?? definition.name;
    if (former === definition.name || isRetired(app, id)) continue;
    let isUsed = (await lookupAfter(runtime, runIndex(former), { limit: 1 })).items.length > 0;
    isUsed ||= (await runtime.store.get(noteKey('runs', former))) !== undefined;
    for (const old of [id, listenerOf(id)].flatMap((one) => subscribers[one] ?? []))
      isUsed ||= !(await hasNoProgress(runtime, old, Object.keys(old.homes)));
    if (isUsed)
      problems.push(
        `${file}: the workflow's name changes from ${former} to ${definition.name}, so it would lose the messages that came before their runs, and the keys of ended runs could run again. Keep the name or, to accept that, add a file with \`export default retired({ subscriber: '${id}' })\`.`,
      );
  }
  return problems;
}

/** Without `startAgain`, an event that waits for the end of a run would start nothing. */
async function waitingStartProblems({ runtime, app }: Deployment): Promise<string[]> {
  const problems: string[] = [];
  const workflows = workflowsOf(app);
  const { subscribers = {} } = (workflows.length > 0 && (await readDeployed(runtime))?.wiring) || {};
  for (const { id, file, definition } of workflows) {
    const type = subscribers[id]?.startsAgainOn;
    if (!type || (definition.startAgain && definition.start?.type === type) || isRetired(app, id, type))
      continue;
    const key = await keyWithWaitingStart(runtime, definition.name, type);
    if (key !== undefined)
      problems.push(
        `${file}: no longer starts again on ${type}, but such an event waits for the end of the run ${JSON.stringify(key)}. Let those runs start first or, to give them up, add a file with \`export default retired({ subscriber: '${id}', types: ['${type}'] })\`.`,
      );
  }
  return problems;
}

async function keyWithWaitingStart(
  runtime: Runtime,
  workflow: string,
  type: string,
): Promise<string | undefined> {
  async function waitingKey({ pk, sk }: IndexHit): Promise<string | undefined> {
    const run = await readValue<Run>(runtime, { pk, sk });
    return run && (await findBuffered(runtime, run, type)) && run.key;
  }

  for await (const hits of hitPagesIn(runtime, IN_FLIGHT, { from: `${workflow}/`, to: `${workflow}/~` })) {
    const key = (await pMap(hits, waitingKey, { concurrency: CALLS_AT_ONCE })).find(
      (one) => one !== undefined,
    );
    if (key !== undefined) return key;
  }
  return undefined;
}

/** Reports runs in flight whose steps the app no longer has. It reads one run for each version of each workflow. */
async function stepProblems({ runtime, app }: Deployment): Promise<string[]> {
  const problems: string[] = [];
  for (let from: string | undefined; ; ) {
    const [hit] = (await runtime.store.lookup(...IN_FLIGHT, { from, limit: 1 })).items;
    if (!hit) break;
    const run = await readValue<Run>(runtime, { pk: hit.pk, sk: hit.sk });
    // The index may still list a run that has ended.
    const inFlight = run !== undefined && run.endedAt === undefined;
    from = inFlight ? `${run.workflow}/${run.shape}/~` : `${hit.sort}~`;
    const problem = inFlight && problemOf(app, run);
    if (problem) problems.push(problem);
  }
  return problems;
}

function problemOf(app: Deployment['app'], { workflow, key, shape, mediator }: Run): string | undefined {
  const declared = findWorkflow(app, workflow);
  const runs = `workflow ${workflow} has runs in flight, such as ${JSON.stringify(key)}`;
  if (!declared)
    return `${runs}, and is no longer in the app. Keep it until they have ended, or cancel them.`;
  const { id, file, definition } = declared;
  if (id !== mediator) return `${file}: ${runs}, under its former id. Declare \`formerly: '${mediator}'\`.`;
  if (definition.versions.some((steps) => graphOf(steps).shape === shape)) return undefined;
  return `${file}: ${runs}, that started on other steps. Keep those in \`earlier\` until the runs have ended, or cancel them.`;
}
