import { type Execution, isUnavailable } from '../../../core/ports/index.ts';
import { setTimer } from '../deadlines/deadline.ts';
import { COMPENSATE, exits, machineOf } from '../machine/graph.ts';
import type { AdvanceMessage, RunMessage, TaskMessage } from '../runs/messages.ts';
import { CHECK_MS, executionName, nextCheck, startExecution } from '../runs/run.ts';
import { answer, graphFor, type RunUpdate } from '../runs/update.ts';
import { holdRun } from '../steps/hold.ts';
import { positionOf } from './position.ts';

/** A machine that sends a task again gives it a new token. The last two messages may arrive in either order. */
const TOKENS_KEPT = 2;

/** Applies what a message says about the run's execution. */
export async function receive(update: RunUpdate, message: RunMessage): Promise<void> {
  if (message.kind === 'task') receiveTask(update, message);
  else if (message.kind === 'advance') await check(update, message);
  else if (message.name === update.run.execution) await ended(update, message.status);
}

function receiveTask(update: RunUpdate, { state, token, execution, lap }: TaskMessage): void {
  const { run } = update;
  if (execution !== run.execution) answer(update, [token], exits.superseded);
  // The task is from an earlier round. Only the state that went back can still wait, so its answer is repeated.
  else if (lap < (run.since[state] ?? 0)) answer(update, [token]);
  else run.tokens[state] = [...new Set([...(run.tokens[state] ?? []), token])].slice(-TOKENS_KEPT);
}

/** Compensation needs no machine, so the end of an execution matters only to a run that has not failed or ended. */
async function ended(update: RunUpdate, status: string, error?: string): Promise<void> {
  if (update.run.endedAt !== undefined || update.run.failure) return;
  const how = `${status.toLowerCase().replace('_', '-')}${error ? `, ${error}` : ''}`;
  const message = `The state machine's execution ended (${how}) before the run did`;
  await holdRun(update, { code: 'execution-ended', message, restart: true });
}

async function check(update: RunUpdate, { check: why, nonce }: AdvanceMessage): Promise<void> {
  const { run, runtime, now } = update;
  const isDue = now >= run.checkAt;
  if (!why || run.endedAt !== undefined || (why === 'routine' && !isDue)) return;
  if (why === 'reconcile') for (const open of Object.values(run.open)) setTimer(update, open, nonce);
  const graph = run.trouble || run.failure ? undefined : graphFor(update);
  const execution = graph && (await describe(update));
  if (isDue) {
    // Runs that started together are checked together. Those that AWS refuses spread out over the next hour.
    const wait = execution === 'refused' ? Math.ceil(runtime.random() * CHECK_MS.first) : CHECK_MS.later;
    run.checkAt = now + wait;
    update.wakeups.push(nextCheck(run));
  }
  if (!graph) return;
  if (execution === 'refused') return why === 'reconcile' ? restart(update) : undefined;
  // Only the mediator's answers make an execution succeed, and `answerAhead` may have given one whose update was lost.
  if (execution?.status === 'succeeded') return restart(update);
  if (execution && execution.status !== 'running') return ended(update, execution.status, execution.error);
  const isStalled = now - run.updatedAt >= CHECK_MS.first && positionOf(graph, run) === 'moving';
  // If a task or an answer is lost while a run waits, that shows only later, so reconciling restarts waiting runs too.
  if (!execution || why === 'reconcile' || isStalled) restart(update);
}

/** AWS describes only a few executions a second. Failing for that would hold up the run's other messages. */
function describe({ run, runtime }: RunUpdate): Promise<Execution | 'refused' | undefined> {
  return runtime.workflows.describe(machineOf(run.mediator, run.shape), run.execution).catch((error) => {
    if (isUnavailable(error)) return 'refused';
    throw error;
  });
}

/** Starts a new execution. It replays the recorded exits without repeating any step, and then waits at the open steps. */
export function restart(update: RunUpdate): void {
  const { run } = update;
  answer(update, Object.values(run.tokens).flat(), exits.superseded);
  run.tokens = {};
  run.execution = executionName(update.runtime, run.id);
  update.wakeups.push(startExecution(run));
}

/** Answers every task whose state has been left. */
export function answerMachine(update: RunUpdate): void {
  const { run } = update;
  for (const [name, tokens] of Object.entries(run.tokens)) {
    const compensated = run.endedAt === undefined ? undefined : null;
    const exit = name === COMPENSATE ? compensated : run.failure ? exits.failed : run.left[name];
    if (exit === undefined) continue;
    answer(update, tokens, exit ?? undefined);
    delete run.tokens[name];
  }
}
