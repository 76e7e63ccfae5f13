import { hopsAfter } from '../../../core/contracts/index.ts';
import type { Item, ItemKey, Wakeup, Write } from '../../../core/ports/index.ts';
import { digest } from '../../../core/store/index.ts';
import type { Graph } from '../machine/graph.ts';
import type { Mediator } from './mediator.ts';
import { toMediator, wakeRun } from './messages.ts';
import { putStep } from './run.ts';
import type { OpenStep, Run, RunStatus, StepRecord, Versioned } from './stored.ts';

/** One atomic move of a run. Nothing of it counts until all of it is stored, on condition that the run is unchanged. */
export interface RunUpdate extends Mediator {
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

export function stage({ writes }: RunUpdate, ...staged: readonly Write[]): void {
  for (const write of staged) {
    const { pk, sk } = 'put' in write ? write.put : write.delete;
    writes.set(digest(pk, sk), write);
  }
}

export function stagedItem({ writes }: RunUpdate, { pk, sk }: ItemKey): Item | undefined {
  const write = writes.get(digest(pk, sk));
  return write && 'put' in write ? write.put : undefined;
}

/** Items of the run, as this turn will leave them. */
export async function readItems(update: RunUpdate, keys: readonly ItemKey[]): Promise<Item[]> {
  const stored = await update.runtime.store.getMany(keys);
  return keys.map((key, index) => (stagedItem(update, key) ?? stored[index]) as Item);
}

/** The steps that the run started on. */
export function graphFor({ graphs, run }: RunUpdate): Graph | undefined {
  return graphs.find(({ shape }) => shape === run.shape);
}

export function isFull({ writes }: RunUpdate): boolean {
  const sizes = [...writes.values()].map((write) => ('put' in write && write.put.payload?.length) || 0);
  return writes.size >= FULL.items || sizes.reduce((sum, size) => sum + size, 0) >= FULL.characters;
}

export function answer(
  { run, wakeups, shortcuts }: RunUpdate,
  tokens: readonly string[],
  error?: string,
): void {
  const answers = tokens.map((token) => toMediator(run, { kind: 'answer', token, error, lap: run.lap }));
  wakeups.push(...answers);
  shortcuts.push(...answers);
}

/** The first cause stays. */
export function fail(run: Run, reason: string): void {
  run.failure ??= reason.slice(0, 2000);
}

export function end({ run, now, wakeups }: RunUpdate, status: RunStatus): void {
  run.status = status;
  run.endedAt = now;
  if (run.parent) wakeups.push(wakeRun(run.parent, `${run.workflow}-${run.id}-${status}`));
}

export async function beginStep(
  update: RunUpdate,
  fields: Omit<StepRecord, 'number' | 'startedAt'>,
): Promise<OpenStep> {
  const record = { number: ++update.run.steps, ...fields, startedAt: update.now };
  stage(update, await putStep(update.runtime, update.run, record));
  return { record };
}

/** How a step ended. */
export interface StepOutcome extends Pick<StepRecord, 'status' | 'refusal'> {
  readonly result?: Versioned;
  /** The refusal is a person's discard, from which a step does not recover. */
  readonly discarded?: boolean;
}

export async function endStep(
  update: RunUpdate,
  { record }: OpenStep,
  { result, discarded: _, ...outcome }: StepOutcome,
): Promise<void> {
  const { run, now } = update;
  // A message that ends a wait may itself be part of a loop. A timer and a person are not.
  if (record.deadline !== undefined && (record.kind !== 'wait' || outcome.status === 'timed-out')) {
    const waitMs = Math.min(now, record.deadline) - record.startedAt;
    run.provenance = { ...run.provenance, hops: hopsAfter(waitMs, run.provenance.hops) };
  }
  stage(
    update,
    await putStep(update.runtime, update.run, { ...record, ...outcome, endedAt: update.now }, result),
  );
}
