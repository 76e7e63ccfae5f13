import { hopsAfter } from '../../../core/contracts/index.ts';
import type { Reply } from '../../../core/delivery/index.ts';
import type { Commit } from '../../../core/log/index.ts';
import type { Item, ItemKey, Wakeup, Write } from '../../../core/ports/index.ts';
import { required, sum } from '../../../core/ports/index.ts';
import { digest } from '../../../core/store/index.ts';
import { type Graph, taskStateOf } from '../machine/graph.ts';
import type { Mediator } from './mediator.ts';
import { toMediator, wakeRun } from './messages.ts';
import { keyIn } from './names.ts';
import { putStep } from './run.ts';
import type { Run, StoredStatus } from './stored.ts';
import type { OpenStep, StepRecord, Versioned } from './stored-steps.ts';

/**
 * One atomic change to a run, while it is being prepared. It is stored as one transaction, on condition that the run
 * has not changed, and has no effect until then.
 */
export interface RunUpdate extends Mediator {
  readonly run: Run;
  readonly now: number;
  /** Keyed by item, because a transaction may name each item only once. */
  readonly writes: Map<string, Write>;
  readonly wakeups: Wakeup[];
  /** By the key of an inbox message, what this update has read of its reply. */
  readonly replies: Map<string, Reply | undefined>;
  /** By the same key, the commits that it has read of messages that were handled as they were sent. */
  readonly uncorrected?: Map<string, Commit>;
  /** The nonces of the messages that led to this update. That of a reply is the key of its inbox message. */
  readonly nonces: readonly string[];
  /** The large `each` steps, by number, whose results the workflow's functions have asked for. Default: all. */
  readonly needed?: Set<number>;
  /** By an item's sort key, the errors of functions that have read a placeholder. Without it, they may read any. */
  readonly placeholdersRead?: Map<string, Error>;
  /** The items in which a function has read a placeholder that a person has accepted. */
  readonly acceptedRead?: Set<string>;
  /** A function has read a placeholder, or asked for results that were not read. Nothing that this update has made may be stored or kept. */
  isInterrupted?: boolean;
}

/** An update stops growing here. A transaction takes 100 items and 4 MB, and one more step may add 20 inbox messages. */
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

/** Reads items of the run, including those that this update has staged. */
export async function readItems(update: RunUpdate, keys: readonly ItemKey[]): Promise<Item[]> {
  const { store } = update.runtime;
  const stored = await store.getMany(keys);
  // On DynamoDB the run may be readable a moment before the other items of its transaction.
  const late = async (key: ItemKey): Promise<Item | undefined> =>
    (await store.awaitWrite?.(key)) ? store.get(key) : undefined;
  return Promise.all(
    keys.map(async (key, index) =>
      required(stagedItem(update, key) ?? stored[index] ?? (await late(key)), `the item ${key.sk} of a run`),
    ),
  );
}

/** Like `readItems`, for items that never change once they are stored: the run's input, and the steps that have ended. */
export async function readDataItems(update: RunUpdate, keys: readonly ItemKey[]): Promise<Item[]> {
  const { dataItems, run } = update;
  const known = keys.map((key) => stagedItem(update, key) ?? dataItems.get(run, key));
  const missing = keys.filter((_, index) => !known[index]);
  const read = missing.length > 0 ? await readItems(update, missing) : [];
  for (const item of read) dataItems.keep(run, item);
  return known.map((item) => item ?? required(read.shift(), 'an item of a run'));
}

/** Call it once the update is stored. The next step then finds the results of those that have just ended. */
export function keepResults(update: RunUpdate): void {
  const { dataItems, run } = update;
  for (const number of Object.values(run.results)) {
    const item = stagedItem(update, keyIn(run, 'step', number));
    if (item) dataItems.keep(run, item);
  }
}

/** The graph that the run started on, unless a deploy has removed it. */
export function graphFor({ graphs, run }: RunUpdate): Graph | undefined {
  return graphs.find(({ shape }) => shape === run.shape);
}

export function isFull({ writes }: RunUpdate): boolean {
  const sizes = [...writes.values()].map((write) => ('put' in write && write.put.payload?.length) || 0);
  return writes.size >= FULL.items || sum(sizes) >= FULL.characters;
}

/** Answers the machine's tasks once the update is stored: with success, or with the error of an exit. */
export function answer({ run, wakeups }: RunUpdate, tokens: readonly string[], error?: string): void {
  for (const token of tokens) wakeups.push(toMediator(run, { kind: 'answer', token, error, lap: run.lap }));
}

/** Marks the run as failed, which starts its compensation. The first reason is kept. */
export function fail(run: Run, reason: string): void {
  run.failure ??= reason.slice(0, 2000);
}

export function end({ run, now, wakeups }: RunUpdate, status: StoredStatus): void {
  run.status = status;
  run.endedAt = now;
  if (run.parent) wakeups.push(wakeRun(run.parent, `${run.workflow}-${run.id}-${status}`));
}

/** The run holds the record of an open step, so the step gets an item of its own only when it ends. */
export function beginStep(update: RunUpdate, fields: Omit<StepRecord, 'number' | 'startedAt'>): OpenStep {
  const { run, now } = update;
  const graph = fields.kind === 'compensation' ? undefined : graphFor(update);
  const loop = graph && taskStateOf(graph, fields.name).loop;
  const round = loop === undefined ? undefined : (run.rounds[loop] ?? 0) + 1;
  return { record: { number: ++run.steps, ...fields, ...(round && { round }), startedAt: now } };
}

/** How a step ended. */
export interface StepOutcome extends Pick<StepRecord, 'status' | 'refusal' | 'type' | 'carriedOut'> {
  readonly result?: Versioned;
  /** The refusal comes from a person who discarded the command. A step does not recover from that. */
  readonly discarded?: boolean;
}

export async function endStep(
  update: RunUpdate,
  { record }: OpenStep,
  { result, discarded: _, ...outcome }: StepOutcome,
): Promise<void> {
  const { runtime, run, now } = update;
  // Waiting for a timer or a person reduces the hop count. Waiting for a message does not, since the message may
  // itself be part of a loop.
  if (record.deadline !== undefined && (record.kind !== 'wait' || outcome.status === 'timed-out')) {
    const waitMs = Math.min(now, record.deadline) - record.startedAt;
    run.provenance = { ...run.provenance, hops: hopsAfter(waitMs, run.provenance.hops) };
  }
  stage(update, await putStep(runtime, run, { ...record, ...outcome, endedAt: now }, result));
}
