// Finds the runs in which a caller has answered a task. An app with `personal` gives each such task an index entry. The
// answers from before that declaration have none, so an erasure lists their runs when it indexes subjects.

import pMap from 'p-map';
import { subjectDigest } from '../../../core/contracts/index.ts';
import type { EraserList } from '../../../core/erasure/index.ts';
import type { Ports } from '../../../core/ports/index.ts';
import type { Deployment } from '../../../core/runtime/index.ts';
import { itemsIn, lookupAfter, putRecord, recordOf, rereading, write } from '../../../core/store/index.ts';
import { workflowsOf } from '../machine/declared.ts';
import { type RunName, runOfPartition } from '../runs/names.ts';
import { runIndex } from '../runs/stored.ts';
import { runsAnsweredBy, type Task, tasksAnsweredBy } from '../runs/stored-tasks.ts';

const PAGE = { runs: 200, answers: 20 };
const AT_ONCE = { concurrency: 50 };

/** Every workflow is read, because one that asks nothing today may have done so earlier. */
export function runLists({ runtime, app }: Deployment): Record<string, EraserList> {
  return Object.fromEntries(
    workflowsOf(app).map(({ definition: { name } }): [string, EraserList] => [
      `runs#${name}`,
      async (after) => {
        const { items, more } = await lookupAfter(runtime, runIndex(name), { after, limit: PAGE.runs });
        await pMap(items, ({ pk }) => rereading(() => listOlderAnswers(runtime, pk)), AT_ONCE);
        return { last: items.at(-1)?.sort, more };
      },
    ]),
  );
}

export async function listOlderAnswers(ports: Ports, run: string): Promise<void> {
  for await (const item of itemsIn(ports, run, { from: 'task#', to: 'task$' })) {
    const { caller } = item.indexes?.length ? {} : (await recordOf<Task>(ports, item)).value;
    if (!caller) continue;
    await write(ports, [
      await putRecord(ports, { pk: runsAnsweredBy(subjectDigest(caller.id)), sk: run }, undefined),
    ]);
  }
}

export interface AnswersState {
  /** The index has been read, and the list of older answers is next. */
  readonly older?: boolean;
  readonly after?: string;
}

export async function nextAnsweredRuns(
  ports: Ports,
  digest: string,
  { older, after }: AnswersState = {},
): Promise<{ runs: RunName[]; next?: AnswersState }> {
  const limit = PAGE.answers;
  if (older) {
    const { items, more } = await ports.store.query(runsAnsweredBy(digest), { from: after, limit });
    return {
      runs: items.flatMap(({ sk }) => runOfPartition(sk) ?? []),
      next: more ? { older, after: `${items.at(-1)?.sk}.` } : undefined,
    };
  }
  const { items, more } = await lookupAfter(ports, tasksAnsweredBy(digest), { after, limit });
  return {
    runs: items.flatMap(({ pk }) => runOfPartition(pk) ?? []),
    next: more ? { after: items.at(-1)?.sort } : { older: true },
  };
}
