import type { Deployment } from '../../core/runtime/index.ts';
import { readValue } from '../../core/store/index.ts';
import { findWorkflow } from './machine/declared.ts';
import { graphOf } from './machine/graph.ts';
import { IN_FLIGHT, type Run } from './runs/stored.ts';

/** Reports runs in flight whose steps the app no longer has. It reads one run for each version of each workflow. */
export async function workflowDeployProblems({ runtime, app }: Deployment): Promise<string[]> {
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
