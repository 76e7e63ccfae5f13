import type { Ports } from '../../core/ports/index.ts';
import { listRecords } from '../../core/store/index.ts';
import { endedRunOf, type Run, readRun, runIndex, runName } from '../../features/workflows/index.ts';
import { type App, declaredOfKind } from '../../model/app.ts';
import type { Workflow } from '../../model/workflows/workflow.ts';
import type { Line } from './lines.ts';
import { type Bookmark, eachLog, type Part, type Sections } from './parts.ts';

const RUNS_AT_ONCE = 100;

/** The bookmark after the last page of a list of runs. */
const LAST = 'last';

/** An expired or imported run is in no index, so it is found from the log of the event that started it. */
export function endedRunSections(ports: Ports, app: App): Sections {
  const sections: Sections = {};
  for (const { definition } of declaredOfKind<Workflow>(app, 'workflow')) {
    const { name, start } = definition;
    // A run that expires during the export is found by the later section.
    sections[`5 ended ${name}`] = (from) => listedParts(ports, name, from);
    if (!start) continue;
    sections[`5 expired ${name}`] = eachLog(ports, start.stream, async ({ key }) => {
      const run = (await readRun(ports, runName(name, key)))?.value;
      return { lines: run?.expired === 'removed' ? linesOf(run) : [] };
    });
  }
  return sections;
}

async function* listedParts(ports: Ports, workflow: string, from: Bookmark): AsyncGenerator<Part> {
  for (let cursor: string | undefined = from.listed; cursor !== LAST; ) {
    const page = await listRecords<Run>(ports, runIndex(workflow), { cursor, limit: RUNS_AT_ONCE });
    cursor = page.cursor ?? LAST;
    yield { lines: page.records.flatMap(({ value }) => linesOf(value)), bookmark: { listed: cursor } };
  }
}

function linesOf(run: Run): Line[] {
  const ended = endedRunOf(run);
  return ended ? [{ kind: 'ended-run', ...ended }] : [];
}
