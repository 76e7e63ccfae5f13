import type { Ports } from '../../core/ports/index.ts';
import { listRecords } from '../../core/store/index.ts';
import { endedRunOf, type Run, readRun, runIndex, runName, stepsOf } from '../../features/workflows/index.ts';
import { type App, declaredOfKind } from '../../model/app.ts';
import type { Workflow } from '../../model/workflows/workflow.ts';
import type { Line } from './lines.ts';
import { type Bookmark, eachLog, type Part, type Sections } from './parts.ts';

const RUNS_AT_ONCE = 100;

/** The bookmark after the last page of a list of runs. */
const LAST = 'last';

/** An expired or imported run is in no index, so a run that an event started is found from that event's log. */
export function endedRunSections(ports: Ports, app: App): Sections {
  const sections: Sections = {};
  const workflows = declaredOfKind<Workflow>(app, 'workflow').map(({ definition }) => definition);
  const called = workflows
    .flatMap(stepsOf)
    .flatMap((step) => (step.kind === 'call' ? step.workflow.name : []));
  for (const { name, start } of workflows) {
    if (called.includes(name)) sections[`5 called ${name}`] = (from) => calledParts(ports, name, from);
    if (!start) continue;
    sections[`5 ended ${name}`] = eachLog(ports, start.stream, async ({ key }) => {
      const run = (await readRun(ports, runName(name, key)))?.value;
      return { lines: run ? linesOf(run) : [] };
    });
  }
  return sections;
}

async function* calledParts(ports: Ports, workflow: string, from: Bookmark): AsyncGenerator<Part> {
  for (let cursor: string | undefined = from.listed; cursor !== LAST; ) {
    const page = await listRecords<Run>(ports, runIndex(workflow), { cursor, limit: RUNS_AT_ONCE });
    cursor = page.cursor ?? LAST;
    const lines = page.records.flatMap(({ value }) => (value.parent ? linesOf(value) : []));
    yield { lines, bookmark: { listed: cursor } };
  }
}

function linesOf(run: Run): Line[] {
  const ended = endedRunOf(run);
  return ended ? [{ kind: 'ended-run', ...ended }] : [];
}
