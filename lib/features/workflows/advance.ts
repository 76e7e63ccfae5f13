import { failureOf, isUnavailable } from '../../core/ports/index.ts';
import { type Stored, write } from '../../core/store/index.ts';
import { giveUp, noteAttempt, precautionFor, setAttempt } from './crashes.ts';
import { answerMachine, hear } from './execution.ts';
import { type News, wakeRun } from './messages.ts';
import { proceed } from './proceed.ts';
import { resume } from './resume.ts';
import { putRun, type Run, readRun } from './run.ts';
import { raise } from './trouble.ts';
import { graphFor, isFull, type Mediator, type Turn } from './turn.ts';

/** What a batch says about one run. */
export interface Tidings {
  readonly id: string;
  readonly news: readonly News[];
  /** Some of it may have killed a process before. */
  readonly careful: boolean;
}

/** Takes a run as far as it can go, in one write. Repeated, late and reordered news does no harm. */
export async function advance(mediator: Mediator, { id, news, careful }: Tidings): Promise<void> {
  const { runtime, workflow } = mediator;
  let noted: Stored<Run> | undefined;
  try {
    for (;;) {
      let stored = await readRun(runtime, { workflow: workflow.name, id });
      if (!stored) return;
      const precaution = noted ? undefined : precautionFor(runtime, stored.value, careful);
      if (precaution === 'note') {
        noted = await noteAttempt(runtime, stored);
        if (!noted) continue;
        stored = noted;
      }
      const turn = await takeTurn(mediator, stored.value, news, precaution === 'give-up' ? giveUp : proceed);
      if (await commit(turn, stored)) return;
    }
  } catch (error) {
    // The store failed and the process lives, so this was no crash.
    if (noted && isUnavailable(error)) await setAttempt(runtime, noted, undefined);
    throw error;
  }
}

async function takeTurn(
  mediator: Mediator,
  before: Run,
  news: readonly News[],
  act: (turn: Turn) => Promise<void>,
): Promise<Turn> {
  const timers = news.map((message) => (message.kind === 'advance' && message.due) || 0);
  const now = Math.max(mediator.runtime.clock.now(), ...timers);
  async function begin(): Promise<Turn> {
    const run = { ...structuredClone(before), attempt: undefined };
    const turn: Turn = { ...mediator, run, now, writes: new Map(), wakeups: [], shortcuts: [] };
    for (const message of news) await hear(turn, message);
    await resume(turn);
    return turn;
  }

  let turn = await begin();
  try {
    if (!turn.run.trouble && turn.run.endedAt === undefined) await act(turn);
  } catch (error) {
    if (isUnavailable(error)) throw error;
    // The workflow's functions are pure, so trying again cannot help until they are changed.
    turn = await begin();
    const { code = 'step-failed', message } = failureOf(error);
    // Steps that were dropped took their machine with them.
    await raise(turn, { code, message, restart: graphFor(turn) === undefined });
  }
  if (turn.run.trouble) turn.run.status = 'failed';
  answerMachine(turn);
  return turn;
}

/** False if another writer has changed the run, or a task or a called run, since the turn read it. */
async function commit(turn: Turn, { value: before, revision }: Stored<Run>): Promise<boolean> {
  const { runtime, run, writes, wakeups, shortcuts } = turn;
  if (isFull(turn)) wakeups.push(wakeRun(run, `more-${revision}`));
  if (writes.size + wakeups.length === 0 && JSON.stringify(run) === JSON.stringify(before)) return true;
  const put = await putRun(runtime, { ...run, updatedAt: runtime.clock.now() }, revision, wakeups);
  if ((await write(runtime, [put, ...writes.values()])).length > 0) return false;
  // A relay in this same process has no delay to save.
  if (shortcuts.length > 0 && !runtime.settings.soleProcess)
    await runtime.queues.send(shortcuts).catch(() => undefined);
  return true;
}
