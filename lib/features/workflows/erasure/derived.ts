// A task, a called run's input and a result have no type that says how to erase them. But a pure function made each from
// the run's data, so that function is called again with the erased data.

import { storable } from '../../../core/contracts/index.ts';
import { ERASED_TEXT } from '../../../core/erasure/index.ts';
import { isUnavailable } from '../../../core/ports/index.ts';
import { digest } from '../../../core/store/index.ts';
import type { RunData } from '../../../model/workflows/steps.ts';
import type { Workflow } from '../../../model/workflows/workflow.ts';
import { type Graph, taskStateOf } from '../machine/graph.ts';
import { dataCache } from '../runs/data-cache.ts';
import { stepRecordOf } from '../runs/run.ts';
import type { Run } from '../runs/stored.ts';
import type { StepRecord } from '../runs/stored-steps.ts';
import { type RunUpdate, stage } from '../runs/update.ts';
import { readRunData } from '../steps/data.ts';
import { isRunData, partsOfKind, type RunDraft, type Visit } from './draft.ts';

/** A run whose steps the workflow still has. */
export interface KnownRun {
  readonly visit: Visit;
  readonly draft: RunDraft;
  readonly run: Run;
  readonly workflow: Workflow;
  readonly graph: Graph;
}

/** A value that was made again. `from` is a digest of the run's data, so that an impure function runs only once. */
export interface Derived {
  readonly value: unknown;
  readonly from: string;
  /** False if the function has thrown or cannot be called. `value` is then null. */
  readonly isKnown: boolean;
  /** What the function gives for the data as it was before this erasure. */
  readonly before?: Derived;
  /** If the function throws on the erased data: what it gives with other values in place of the erasure's nulls. */
  readonly masked?: Derived;
}

type Side = 'before' | 'after' | 'masked';

const UNKNOWN: Derived = { value: null, from: 'unknown', isKnown: false };

/** What `make` gives for the run's erased data. With `compares`, or if it throws, the result also has `before`. */
export async function derive(
  known: KnownRun | undefined,
  step: StepRecord | undefined,
  make: (data: RunData) => unknown,
  compares: boolean,
): Promise<Derived> {
  function derived(data: RunData): Derived {
    const from = digest(
      JSON.stringify(data, (_, value) => (typeof value === 'bigint' ? String(value) : value)),
    );
    return { value: storable(make(data) ?? null, 'data'), from, isKnown: true };
  }

  const at = async (side: Side): Promise<Derived> => (await callWith(known, step, derived, side)) ?? UNKNOWN;
  const after = await at('after');
  if (!after.isKnown) return { ...after, before: await at('before'), masked: await at('masked') };
  return compares ? { ...after, before: await at('before') } : after;
}

/**
 * Calls `make` with the run's data of the time when this step began, or of the end, as that is before or after the
 * erasure. Undefined if it throws, or if that data is not kept.
 */
export async function callWith<T>(
  known: KnownRun | undefined,
  step: StepRecord | undefined,
  make: (data: RunData) => T,
  side: Side,
): Promise<T | undefined> {
  if (!known || (step && step.number <= (known.run.again?.afterStep ?? 0))) return undefined;
  const { visit, draft, run, workflow, graph } = known;
  try {
    const loop = step ? taskStateOf(graph, step.name).loop : graph.loop;
    const update: RunUpdate = {
      id: run.mediator,
      callees: {},
      runtime: visit.deployment.runtime,
      workflow,
      graphs: [graph],
      dataItems: dataCache(),
      run: step ? runBefore(known, step, loop) : run,
      now: run.updatedAt,
      writes: new Map(),
      wakeups: [],
      replies: new Map(),
      nonces: [],
    };
    for (const part of [...draft.parts.values()].filter(isRunData)) {
      const { body, value } = side === 'before' ? { body: part.item.body, value: part.stored } : part;
      const payload = JSON.stringify(side === 'masked' ? withNullsMasked(part.stored, value) : value);
      stage(update, { put: { ...part.item, body, blob: undefined, payload } });
    }
    return make(await readRunData(update, graph, loop));
  } catch (error) {
    if (isUnavailable(error)) throw error;
    return undefined;
  }
}

/** The run keeps only its latest results, so those that an earlier step saw are taken from its history. */
function runBefore({ draft, run }: KnownRun, step: StepRecord, loop: string | undefined): Run {
  const earlier = partsOfKind(draft, 'step')
    .map(({ item }) => stepRecordOf(item))
    .filter(({ number }) => number > (run.again?.afterStep ?? 0) && number < step.number)
    .filter(({ kind, endedAt = Infinity }) => kind !== 'compensation' && endedAt <= step.startedAt);
  const resultsOf = (records: readonly StepRecord[]): Run['results'] =>
    Object.fromEntries(records.map(({ name, number }) => [name, number]));
  if (loop === undefined) return { ...run, results: resultsOf(earlier) };
  const roundOf = ({ name, number }: StepRecord): number =>
    earlier.filter((other) => other.name === name && other.number < number).length;
  const round = roundOf(step);
  const previous =
    round > 0 ? { [loop]: resultsOf(earlier.filter((one) => roundOf(one) < round)) } : undefined;
  return { ...run, results: resultsOf(earlier), rounds: { [loop]: round }, previous };
}

/** The erased data, but with other values of the same types wherever it has become null, so that a function can read it. */
function withNullsMasked(before: unknown, after: unknown): unknown {
  if (after !== null && typeof after !== 'object') return after;
  if (typeof before === 'object' && before !== null) {
    const entries = Object.entries(after ?? before).map(([key, one]) => [
      key,
      withNullsMasked(Reflect.get(before, key), after === null ? null : one),
    ]);
    return Array.isArray(after ?? before) ? entries.map(([, one]) => one) : Object.fromEntries(entries);
  }
  if (after !== null) return after;
  if (typeof before === 'string') return ERASED_TEXT;
  if (typeof before === 'number') return before === 1 ? 2 : 1;
  return typeof before === 'boolean' ? !before : null;
}
