// A task, a called run's input and a result have no type that says how to erase them. But a pure function made each from
// the run's data, so that function is called again with the erased data.

import { isDeepStrictEqual } from 'node:util';
import { storable } from '../../../core/contracts/index.ts';
import { distinct, getOrCreate, isUnavailable } from '../../../core/ports/index.ts';
import { digest } from '../../../core/store/index.ts';
import type { RunData } from '../../../model/workflows/steps.ts';
import type { Workflow } from '../../../model/workflows/workflow.ts';
import { type Graph, taskStateOf } from '../machine/graph.ts';
import { dataCache } from '../runs/data-cache.ts';
import { stepRecordOf } from '../runs/run.ts';
import type { Run } from '../runs/stored.ts';
import type { StepRecord, Versioned } from '../runs/stored-steps.ts';
import { type RunUpdate, stage } from '../runs/update.ts';
import { readRunData } from '../steps/data.ts';
import { shiftedIn, watchingPairs } from '../steps/pairing.ts';
import { type Part, partAt, partsOfKind, type RunDraft, type Visit } from './draft.ts';
import { MASKS, type Mask, withNullsMasked } from './masks.ts';
import { resultPagesOf } from './pages.ts';
import { hasNewPlaceholder } from './placeholders.ts';

/** A run whose steps the workflow still has. */
export interface KnownRun {
  readonly visit: Visit;
  readonly draft: RunDraft;
  readonly run: Run;
  readonly workflow: Workflow;
  readonly graph: Graph;
  /** The run has data of other people than the subject. */
  readonly isOthersToo: boolean;
}

/** A value that was made again. `from` is a digest of the run's data, so that an impure function runs only once. */
export interface Derived {
  readonly value: unknown;
  readonly from: string;
  /** False if the function has thrown or cannot be called. `value` is then null. */
  readonly isKnown: boolean;
  /** What the function gives for the data as it was before this erasure. */
  readonly before?: Derived;
  /** If the function throws on the erased data: what it gives with each mask in place of the erasure's nulls. */
  readonly masked?: readonly Derived[];
  /** The value depends on a null or a placeholder that this erasure has left. */
  readonly readsPlaceholder?: boolean;
  /** The function has read a value that no longer fits a list, and other data. */
  readonly readsShifted?: boolean;
}

/** A mask takes the place of the erasure's nulls, and `restored` has the old items in place of those with placeholders. */
type Side = 'before' | 'after' | 'restored' | Mask;

const UNKNOWN: Derived = { value: null, from: 'unknown', isKnown: false };

/** What `make` gives for the run's erased data. With `compares`, or in a run with placeholders, the result also has `before`. */
export async function derive(
  known: KnownRun | undefined,
  step: StepRecord | undefined,
  make: (data: RunData) => unknown,
  compares: boolean,
): Promise<Derived> {
  function derived(data: RunData, run: Run): Derived {
    const from = digest(
      JSON.stringify(data, (_, value) => (typeof value === 'bigint' ? String(value) : value)),
    );
    let readsShifted = false;
    const { placeholders, accepted } = known?.draft.run?.value ?? {};
    const watched = watchingPairs(data, shiftedIn(run, { ...placeholders, ...accepted }), () => {
      readsShifted = true;
    });
    const value = storable(make(watched) ?? null, 'data');
    return { value, from, isKnown: true, readsShifted };
  }

  const at = async (side: Side): Promise<Derived> => (await callWith(known, step, derived, side)) ?? UNKNOWN;
  const after = await at('after');
  const before = compares || known?.draft.run?.value.placeholders ? await at('before') : undefined;
  if (!known) return { ...after, before };
  if (!after.isKnown) return { ...after, before, masked: await Promise.all(MASKS.map(at)) };
  const hasPlaceholders = [...known.draft.parts.values()].some((part) =>
    hasNewPlaceholder(known.draft, part),
  );
  const readsPlaceholder = hasPlaceholders && !isDeepStrictEqual(after.value, (await at('restored')).value);
  return { ...after, before, readsPlaceholder };
}

/** Whether the value may be one that the function was never meant to give. */
export function isDoubtful({ isKnown, readsPlaceholder, readsShifted }: Derived): boolean {
  return !isKnown || Boolean(readsPlaceholder || readsShifted);
}

/**
 * Calls `make` with the run's data of the time when this step began, or of the end, as that is before or after the
 * erasure. Undefined if it throws, or if that data is not kept.
 */
export async function callWith<T>(
  known: KnownRun | undefined,
  step: StepRecord | undefined,
  make: (data: RunData, run: Run) => T,
  side: Side,
): Promise<T | undefined> {
  if (!known || (step && step.number <= (known.run.again?.afterStep ?? 0))) return undefined;
  const { visit, draft, run, workflow, graph } = known;
  const { app, runtime } = visit.deployment;
  try {
    const loop = step ? taskStateOf(graph, step.name).loop : graph.loop;
    const update: RunUpdate = {
      id: run.mediator,
      callees: {},
      runtime,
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
    for (const part of partsReadBy(draft, update.run)) {
      const isOld = side === 'before' || (side === 'restored' && hasNewPlaceholder(draft, part));
      const { body, value } = isOld ? { body: part.item.body, value: part.stored } : part;
      const isMasked = typeof side === 'object' && value !== part.stored;
      const payload = JSON.stringify(
        isMasked ? withNullsMasked(part.stored, value, { ...side, app }) : value,
      );
      stage(update, { put: { ...part.item, body, blob: undefined, payload } });
    }
    return make(await readRunData(update, graph, loop), update.run);
  } catch (error) {
    if (isUnavailable(error)) throw error;
    return undefined;
  }
}

function partsReadBy(draft: RunDraft, { results, previous = {} }: Run): Part[] {
  const numbers = [results, ...Object.values(previous)].flatMap(Object.values);
  const steps = distinct(numbers).flatMap((number) => {
    const part = partAt<Versioned | undefined>(draft, 'step', number);
    return part ? [part, ...(part.value?.pages ? resultPagesOf(draft, number) : [])] : [];
  });
  return [partAt(draft, 'input') ?? [], steps].flat();
}

const histories = new WeakMap<RunDraft, StepRecord[]>();

/** The run keeps only its latest results, so those that an earlier step saw are taken from its history. */
function runBefore({ draft, run, graph }: KnownRun, step: StepRecord, loop: string | undefined): Run {
  if (run.open[step.name]?.record.number === step.number) return run;
  const history = getOrCreate(histories, draft, () =>
    partsOfKind(draft, 'step').map(({ item }) => stepRecordOf(item)),
  );
  const earlier = history
    .filter(({ number }) => number > (run.again?.afterStep ?? 0) && number < step.number)
    .filter(({ kind, endedAt = Infinity }) => kind !== 'compensation' && endedAt <= step.startedAt);
  const resultsOf = (records: readonly StepRecord[]): Run['results'] =>
    Object.fromEntries(records.map(({ name, number }) => [name, number]));
  if (loop === undefined) return { ...run, results: resultsOf(earlier) };
  const { round = 1 } = step;
  const lastOfRoundBefore = earlier.findLastIndex(
    (one) => one.round === round - 1 && taskStateOf(graph, one.name).loop === loop,
  );
  const previous = round > 1 ? { [loop]: resultsOf(earlier.slice(0, lastOfRoundBefore + 1)) } : undefined;
  return { ...run, results: resultsOf(earlier), rounds: { [loop]: round - 1 }, previous };
}
