// Reads in one call what a run's open steps are about to look for one by one. Each call in a row delays the next step.

import { LRUCache } from 'lru-cache';
import { loadCursor, type Reply } from '../../../core/delivery/index.ts';
import type { Commit } from '../../../core/log/index.ts';
import { getOrCreate } from '../../../core/ports/index.ts';
import { type Runtime, type SubscriberPlan, subscriberOf } from '../../../core/runtime/index.ts';
import type { Stored } from '../../../core/store/index.ts';
import { stateOf } from '../machine/graph.ts';
import type { Mediator } from '../runs/mediator.ts';
import { runPartition } from '../runs/names.ts';
import { readRun } from '../runs/run.ts';
import type { Run } from '../runs/stored.ts';
import { inboxKey } from '../runs/stored-steps.ts';
import { graphFor, type RunUpdate } from '../runs/update.ts';
import { inboxCursor, replyIn } from './inbox.ts';

/** A step with up to this many messages reads all its replies whenever it looks. A larger one reads only the next. */
const FEW_MESSAGES = 4;

const KEPT_RUNS = { max: 1000 };

/** An inbox message whose reply a step looks for. */
interface Awaited {
  readonly receiver: SubscriberPlan;
  readonly key: string;
  /** Its reply ends a step whose compensation is made from the message. */
  readonly needsMessage: boolean;
}

/** What was read for an `Awaited`. */
export interface Answer {
  readonly key: string;
  readonly reply: Reply | undefined;
  readonly uncorrected: Commit | undefined;
}

/** What a run waited for when this process last stored it. */
interface Remembered extends Pick<Run, 'execution'> {
  readonly revision: number;
  readonly awaited: readonly Awaited[];
}

const rememberedByProcess = new WeakMap<Runtime, LRUCache<string, Remembered>>();

function remembered(runtime: Runtime): LRUCache<string, Remembered> {
  return getOrCreate(rememberedByProcess, runtime, () => new LRUCache(KEPT_RUNS));
}

function awaitedBy(update: RunUpdate): Awaited[] {
  const { run, runtime } = update;
  const graph = graphFor(update);
  return Object.entries(run.open).flatMap(([name, { record, letters }]) => {
    // A receiver that is gone is reported by its step.
    const receiver = letters && subscriberOf(runtime.wiring, letters.to);
    if (!receiver || letters.posted < letters.count) return [];
    const state = graph && stateOf(graph, name);
    const isCompensated =
      state && 'action' in state && 'compensate' in state.action && state.action.compensate;
    const needsMessage = Boolean(isCompensated) && letters.count - letters.answered === 1;
    const indexes = letters.count <= FEW_MESSAGES ? [...Array(letters.count).keys()] : [letters.answered];
    return indexes.map((index) => ({ receiver, key: inboxKey(run, record.number, index), needsMessage }));
  });
}

function readAnswers(runtime: Runtime, awaited: readonly Awaited[]): Promise<Answer[]> {
  return Promise.all(
    awaited.map(async ({ receiver, key, needsMessage }) => {
      const id = inboxCursor(receiver.id, key);
      // A wake-up for a log's first commit has that commit read together with the progress.
      const wakes = needsMessage ? [{ kind: 'wake', ...id, commit: 1 } as const] : [];
      const cursor = await loadCursor(runtime, receiver, id, wakes);
      const reply = replyIn(cursor);
      // A correction is stored with a revision of the progress, so a message that took only one has none.
      return { key, reply, uncorrected: reply && cursor.progress.revision === 1 ? cursor.first : undefined };
    }),
  );
}

export function noteAnswers(update: RunUpdate, answers: readonly Answer[]): void {
  for (const { key, reply, uncorrected } of answers) {
    update.replies.set(key, reply);
    if (uncorrected) update.uncorrected?.set(key, uncorrected);
  }
}

export async function readNextReplies(update: RunUpdate): Promise<void> {
  const unread = awaitedBy(update).filter(({ key }) => !update.replies.has(key));
  noteAnswers(update, await readAnswers(update.runtime, unread));
}

/** Call it once the update is stored, with the revision that it made. */
export function rememberAwaited(update: RunUpdate, revision: number): void {
  const { run, runtime } = update;
  const awaited = awaitedBy(update);
  if (awaited.length === 0) remembered(runtime).delete(runPartition(run));
  else remembered(runtime).set(runPartition(run), { execution: run.execution, revision, awaited });
}

/**
 * Reads a run. If a reply has woken it and this process knows what it waits for, the replies are read in the same call.
 * They count only if the run has not changed since, which makes it the same as reading them afterwards.
 */
export async function readRunAndAnswers(
  { runtime, workflow }: Mediator,
  id: string,
  nonces: readonly string[],
): Promise<{ stored: Stored<Run> | undefined; answers: readonly Answer[] }> {
  const name = { workflow: workflow.name, id };
  const known = remembered(runtime).get(runPartition(name));
  const awaited = known?.awaited.some(({ key }) => nonces.includes(key)) ? known.awaited : [];
  const [stored, answers] = await Promise.all([
    readRun(runtime, name),
    // The update makes a failed read again, and deals with the error.
    readAnswers(runtime, awaited).catch(() => []),
  ]);
  if (stored?.revision === known?.revision && stored?.value.execution === known?.execution)
    return { stored, answers };
  remembered(runtime).delete(runPartition(name));
  return { stored, answers: [] };
}
