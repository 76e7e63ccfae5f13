import pMap from 'p-map';
import { distinct, limits } from '../../core/ports/index.ts';
import type { Deployment, Runtime } from '../../core/runtime/index.ts';
import { projectionsOf, viewReader } from '../../features/views/index.ts';
import { isBatonError } from '../../model/errors.ts';
import type { Projection } from '../../model/views/index.ts';
import { runAt } from './runs.ts';
import { spellingsOf } from './search.ts';
import type { Matches } from './types.ts';

const ROWS_PER_INDEX = 10;

/** The rows that have a text as their key or in an indexed field, and the runs that have it as their key. */
export async function findMatches({ runtime, app, plan }: Deployment, text: string): Promise<Matches> {
  const keys = spellingsOf(text).filter((key) => Buffer.byteLength(key) <= limits.keyBytes);
  const views = projectionsOf(app).flatMap(({ definition }) =>
    definition.kind === 'projection' ? definition : [],
  );
  const workflows = plan.nodes.filter(({ kind }) => kind === 'workflow');
  const [rows, runs] = await Promise.all([
    pMap(views, (view) => rowsIn(runtime, view, keys), { concurrency: 8 }),
    Promise.all(workflows.flatMap((workflow) => keys.map((key) => runAt(runtime, workflow, key)))),
  ]);
  return { rows: rows.flat(), runs: runs.flatMap((run) => run ?? []) };
}

async function rowsIn(
  runtime: Runtime,
  view: Projection,
  texts: readonly string[],
): Promise<Matches['rows']> {
  const reader = viewReader(runtime, view);
  const fields = distinct(view.indexes.flatMap(({ by = [] }) => (by.length === 1 ? by : [])));
  const keys: string[] = [];
  try {
    for (const text of texts) {
      if ((await reader.get(text)) !== undefined) keys.push(text);
      for (const field of fields) {
        const { items } = await reader.find({
          where: { [field]: text },
          descending: true,
          limit: ROWS_PER_INDEX,
        });
        keys.push(...items.map(({ key }) => key));
      }
    }
  } catch (error) {
    // A view that is still being filled is skipped, so that the matches in other views are still shown.
    if (!isBatonError(error, 'view-not-ready')) throw error;
  }
  return distinct(keys).map((key) => ({ view: view.name, key }));
}
