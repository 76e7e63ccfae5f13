import { hopsAfter } from '../../core/contracts/index.ts';
import type { Item, ItemKey, Wakeup, Write } from '../../core/ports/index.ts';
import type { Runtime } from '../../core/runtime/index.ts';
import { digest } from '../../core/store/index.ts';
import type { Workflow } from '../../model/workflows/workflow.ts';
import type { Graph } from './graph.ts';
import { putStep, type StepRecord } from './history.ts';
import { toMediator, wakeRun } from './messages.ts';
import type { OpenStep, Run, RunStatus, Versioned } from './run.ts';

/** What the plan tells a workflow's functions. */
export interface MediatorConfig {
  readonly id: string;
  /** The mediator and the current shape of each workflow that it calls, by name. */
  readonly callees: Readonly<Record<string, Pick<Run, 'mediator' | 'shape'>>>;
}

export interface Mediator extends MediatorConfig {
  readonly runtime: Runtime;
  readonly workflow: Workflow;
  /** The current one first. */
  readonly graphs: readonly Graph[];
}

/** One atomic move of a run. Nothing of it counts until all of it is stored, on condition that the run is unchanged. */
export interface Turn extends Mediator {
  readonly run: Run;
  readonly now: number;
  /** By item, since a transaction takes each only once. */
  readonly writes: Map<string, Write>;
  readonly wakeups: Wakeup[];
  /** Sent right after the write, to save the stream's delay. The relay sends the same, so losing one is harmless. */
  readonly shortcuts: Wakeup[];
}

/** A transaction takes 100 items and 4 MB, and one more step may add a batch of letters. */
const FULL = { items: 50, characters: 250_000 };

export function stage({ writes }: Turn, ...staged: readonly Write[]): void {
  for (const write of staged) {
    const { pk, sk } = 'put' in write ? write.put : 'check' in write ? write.check : write.delete;
    writes.set(digest(pk, sk), write);
  }
}

export function wasStaged({ writes }: Turn, { pk, sk }: ItemKey): Item | undefined {
  const write = writes.get(digest(pk, sk));
  return write && 'put' in write ? write.put : undefined;
}

/** Items of the run, as this turn will leave them. */
export async function readItems(turn: Turn, keys: readonly ItemKey[]): Promise<Item[]> {
  const stored = await turn.runtime.store.getMany(keys);
  return keys.map((key, index) => (wasStaged(turn, key) ?? stored[index]) as Item);
}

/** The steps that the run started on. */
export function graphFor({ graphs, run }: Turn): Graph | undefined {
  return graphs.find(({ shape }) => shape === run.shape);
}

export function isFull({ writes }: Turn): boolean {
  const sizes = [...writes.values()].map((write) => ('put' in write && write.put.payload?.length) || 0);
  return writes.size >= FULL.items || sizes.reduce((sum, size) => sum + size, 0) >= FULL.characters;
}

export function answer({ run, wakeups, shortcuts }: Turn, tokens: readonly string[], error?: string): void {
  const answers = tokens.map((token) => toMediator(run, { kind: 'answer', token, error, lap: run.lap }));
  wakeups.push(...answers);
  shortcuts.push(...answers);
}

/** The first cause stays. */
export function fail(run: Run, reason: string): void {
  run.failure ??= reason.slice(0, 2000);
}

export function end({ run, now, wakeups }: Turn, status: RunStatus): void {
  run.status = status;
  run.endedAt = now;
  if (run.parent) wakeups.push(wakeRun(run.parent, `${run.workflow}-${run.id}-${status}`));
}

export async function beginStep(
  turn: Turn,
  fields: Omit<StepRecord, 'number' | 'startedAt'>,
): Promise<OpenStep> {
  const record = { number: ++turn.run.steps, ...fields, startedAt: turn.now };
  stage(turn, await putStep(turn.runtime, turn.run, record));
  return { record };
}

/** How a step ended. */
export interface Ending extends Pick<StepRecord, 'status' | 'refusal'> {
  readonly result?: Versioned;
  /** The refusal is a person's discard, from which a step does not recover. */
  readonly discarded?: boolean;
}

export async function endStep(
  turn: Turn,
  { record }: OpenStep,
  { result, discarded: _, ...ending }: Ending,
): Promise<void> {
  const { run, now } = turn;
  // A message that ends a wait may itself be part of a loop. A timer and a person are not.
  if (record.deadline !== undefined && (record.kind !== 'wait' || ending.status === 'timed-out')) {
    const waitMs = Math.min(now, record.deadline) - record.startedAt;
    run.provenance = { ...run.provenance, hops: hopsAfter(waitMs, run.provenance.hops) };
  }
  stage(turn, await putStep(turn.runtime, turn.run, { ...record, ...ending, endedAt: turn.now }, result));
}
