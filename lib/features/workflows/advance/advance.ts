import { failureOf, isUnavailable } from '../../../core/ports/index.ts';
import { CONFLICT, discardBlobs, retryOnConflict, type Stored, write } from '../../../core/store/index.ts';
import type { Mediator } from '../runs/mediator.ts';
import { type RunMessage, wakeRun } from '../runs/messages.ts';
import { putRun } from '../runs/run.ts';
import { startNextRun } from '../runs/start-again.ts';
import type { Run } from '../runs/stored.ts';
import { graphFor, isFull, keepResults, type RunUpdate } from '../runs/update.ts';
import { holdRun } from '../steps/hold.ts';
import { acceptPlaceholder } from '../steps/placeholders.ts';
import { type Answer, noteAnswers, readRunAndAnswers, rememberAwaited } from '../steps/read-ahead.ts';
import { answerAhead } from './answer-ahead.ts';
import { giveUp, recordAttempt, recoveryFor, setAttempt } from './crashes.ts';
import { answerMachine, receive } from './execution.ts';
import { proceed, resume } from './proceed.ts';

/** The messages of a queue's batch that concern one run. */
export interface RunBatch {
  readonly id: string;
  readonly messages: readonly RunMessage[];
  /** Crash recovery: one of the messages may have killed a process before. */
  readonly recovering: boolean;
}

/** Takes a run as far as it can go, in one transaction. Repeated, late and reordered messages do no harm. */
export async function advance(mediator: Mediator, { id, messages, recovering }: RunBatch): Promise<void> {
  const { runtime, workflow } = mediator;
  let recorded: Stored<Run> | undefined;
  try {
    await retryOnConflict(async () => {
      let { stored, answers } = await readRunAndAnswers(mediator, id, noncesOf(messages));
      if (!stored) return undefined;
      const action = recorded ? 'run' : recoveryFor(runtime, stored.value, recovering);
      if (action === 'record') {
        recorded = await recordAttempt(runtime, stored);
        if (!recorded) return CONFLICT;
        stored = recorded;
      }
      const act = action === 'give-up' ? giveUp : proceed;
      const update = await prepareUpdate(mediator, stored.value, messages, answers, act);
      return (await commit(update, stored)) ? undefined : CONFLICT;
    });
  } catch (error) {
    // The store failed and the process lives, so this was no crash.
    if (recorded && isUnavailable(error)) await setAttempt(runtime, recorded, undefined);
    throw error;
  }
  if (workflow.startAgain) await startNextRun(mediator, id);
}

function noncesOf(messages: readonly RunMessage[]): string[] {
  return messages.flatMap((message) => (message.kind === 'advance' ? message.nonce : []));
}

async function prepareUpdate(
  mediator: Mediator,
  before: Run,
  messages: readonly RunMessage[],
  answers: readonly Answer[],
  act: (update: RunUpdate) => Promise<void>,
): Promise<RunUpdate> {
  const timers = messages.map((message) => (message.kind === 'advance' && message.due) || 0);
  const now = Math.max(mediator.runtime.clock.now(), ...timers);
  const nonces = noncesOf(messages);
  const needed = new Set<number>();
  const placeholdersRead = new Map<string, Error>();
  async function begin(): Promise<RunUpdate> {
    const run = { ...structuredClone(before), attempt: undefined };
    const update: RunUpdate = {
      ...mediator,
      run,
      now,
      writes: new Map(),
      wakeups: [],
      replies: new Map(),
      uncorrected: new Map(),
      nonces,
      needed,
      placeholdersRead,
      acceptedRead: new Set(),
    };
    noteAnswers(update, answers);
    for (const message of messages) await receive(update, message);
    await resume(update);
    return update;
  }

  let update = await begin();
  try {
    while (!(await tryActing(update, act))) update = await begin();
  } catch (error) {
    if (isUnavailable(error)) throw error;
    // The workflow's functions are pure, so trying again cannot help until they are changed.
    update = await begin();
    const [placeholder] = placeholdersRead.keys();
    if (placeholder) acceptPlaceholder(update.run, placeholder);
    const { code = 'step-failed', message } = failureOf(
      placeholder ? placeholdersRead.get(placeholder) : error,
    );
    // A deploy that removed the run's steps also removed their machine, so a retry needs a new execution.
    await holdRun(update, { code, message, restart: graphFor(update) === undefined });
  }
  if (update.run.trouble) update.run.status = 'failed';
  await answerAhead(update, before);
  answerMachine(update);
  return update;
}

/** Returns false if a function has asked for results that were not read, whatever it made of the error that it got. */
async function tryActing(update: RunUpdate, act: (update: RunUpdate) => Promise<void>): Promise<boolean> {
  const { runtime, run, writes } = update;
  if (run.trouble || run.endedAt !== undefined) return true;
  try {
    await act(update);
  } catch (error) {
    if (!update.isInterrupted) throw error;
  }
  if (!update.isInterrupted) return true;
  await discardBlobs(runtime, [...writes.values()]);
  const [error] = update.placeholdersRead?.values() ?? [];
  if (error) throw error;
  return false;
}

/** Returns false if another writer has changed the run, a task or a called run since the update read it. */
async function commit(update: RunUpdate, { value: before, revision }: Stored<Run>): Promise<boolean> {
  const { runtime, run, writes, wakeups } = update;
  if (isFull(update)) wakeups.push(wakeRun(run, `more-${revision}`));
  if (writes.size + wakeups.length === 0 && JSON.stringify(run) === JSON.stringify(before)) return true;
  const put = await putRun(runtime, { ...run, updatedAt: runtime.clock.now() }, revision, wakeups);
  if ((await write(runtime, [put, ...writes.values()])).length > 0) return false;
  keepResults(update);
  rememberAwaited(update, revision + 1);
  return true;
}
