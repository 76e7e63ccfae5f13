import type { Item, Ports } from '../../../core/ports/index.ts';
import { itemsIn, type Listing, listRecords, newPage, sortable } from '../../../core/store/index.ts';
import { keyIn, runPartition } from '../runs/names.ts';
import { stepRecordOf } from '../runs/run.ts';
import type { RunStatus } from '../runs/status.ts';
import { type Run, runIndex, statusOf } from '../runs/stored.ts';
import type { StepRecord, Versioned } from '../runs/stored-steps.ts';
import { OPEN_TASKS, type Task } from '../runs/stored-tasks.ts';

/** Larger inputs and results are left out of what the API shows of a run. */
const SHOWN_CHARACTERS = 16_000;
/** The same limit for each result in a list of runs. */
const LISTED_CHARACTERS = 1000;
/** Tasks are read this many at a time, so that large ones do not take a page far past its size limit. */
const TASKS_AT_ONCE = 10;

export interface Listed<T> {
  readonly items: readonly T[];
  readonly cursor: string | null;
}

interface Preview {
  readonly value?: unknown;
  readonly omitted?: true;
}

/** The data of a run's item, unless it is too large to show in a list. */
export function previewOf(item: Item | undefined, characters = SHOWN_CHARACTERS): Preview {
  if (item?.blob || (item?.payload?.length ?? 0) > characters) return { omitted: true };
  if (!item?.payload) return {};
  const { data, pages } = JSON.parse(item.payload) as Versioned;
  return pages ? { omitted: true } : { value: data };
}

type ShownStep = StepRecord & { readonly result?: unknown; readonly resultOmitted?: true };

/** The stored steps, and between them the open ones that have no item yet. */
async function* stepsAfter(ports: Ports, run: Run, after: number, limit: number): AsyncGenerator<ShownStep> {
  let open = [...Object.values(run.open), ...(run.undoing ? [run.undoing] : [])]
    .map(({ record }) => record)
    .filter(({ number }) => number > after)
    .sort((a, b) => a.number - b.number);
  const range = { from: keyIn(run, 'step', after + 1).sk, to: keyIn(run, 'step', run.steps).sk, limit };
  for await (const item of itemsIn(ports, runPartition(run), range)) {
    const record = stepRecordOf(item);
    yield* open.filter(({ number }) => number < record.number);
    open = open.filter(({ number }) => number > record.number);
    const { value, omitted } = previewOf(item);
    yield { ...record, result: value, resultOmitted: omitted };
  }
  yield* open;
}

/** Lists a run's steps in the order in which they began. The cursor is the number of the last step listed. */
export async function listSteps(
  ports: Ports,
  run: Run,
  { limit, after }: { limit: number; after: number },
): Promise<Listed<ShownStep>> {
  const page = newPage<StepRecord>(limit);
  for await (const step of stepsAfter(ports, run, after, limit)) {
    page.add(step);
    if (page.isFull()) break;
  }
  const { items } = page;
  const last = items.at(-1)?.number ?? run.steps;
  return { items, cursor: last < run.steps ? String(last) : null };
}

/** Lists a workflow's runs, the newest first. */
export async function listRuns(
  ports: Ports,
  workflow: string,
  { status, ...page }: Listing & { status?: RunStatus },
): Promise<Listed<Run>> {
  const index = runIndex(workflow, status);
  const { records, cursor } = await listRecords<Run>(ports, index, { ...page, reverse: true });
  const items = records
    .map(({ value }) => value)
    .filter((run) => !run.expired && (!status || statusOf(run) === status));
  return { items, cursor };
}

/** The results of runs, in their order. */
export async function resultsOf({ store }: Ports, runs: readonly Run[]): Promise<Preview[]> {
  const items = await store.getMany(runs.map((run) => keyIn(run, 'result')));
  return items.map((item) => previewOf(item, LISTED_CHARACTERS));
}

/** Lists open tasks, the nearest deadline first. */
export async function listOpenTasks(ports: Ports, page: Listing): Promise<Listed<Task>> {
  const unexpired = sortable(ports.clock.now() + 1, 14);
  let cursor: string | null = page.cursor && page.cursor > unexpired ? page.cursor : unexpired;
  const tasks = newPage<Task>(page.limit);
  while (cursor !== null && !tasks.isFull()) {
    const listing: Listing = { cursor, limit: Math.min(page.limit - tasks.items.length, TASKS_AT_ONCE) };
    const found = await listRecords<Task>(ports, OPEN_TASKS, listing);
    for (const { value } of found.records) if (value.status === 'open') tasks.add(value);
    cursor = found.cursor;
  }
  return { items: tasks.items, cursor };
}
