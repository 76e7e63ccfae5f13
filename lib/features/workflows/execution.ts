import { setTimer } from './deadline.ts';
import { COMPENSATE, exits, machineOf } from './graph.ts';
import type { AdvanceMessage, News, TaskMessage } from './messages.ts';
import { positionOf } from './position.ts';
import { CHECK_MS, executionName, nextCheck, startExecution } from './run.ts';
import { raise } from './trouble.ts';
import { answer, graphFor, type Turn } from './turn.ts';

/** A machine that sends a task again gives it a new token, and the last two messages may come in either order. */
const TOKENS_KEPT = 2;

/** Takes in what a message says about the run's execution. */
export async function hear(turn: Turn, news: News): Promise<void> {
  if (news.kind === 'task') hearTask(turn, news);
  else if (news.kind === 'advance') await check(turn, news);
  else if (news.name === turn.run.execution) await ended(turn, news.status);
}

function hearTask(turn: Turn, { state, token, execution, lap }: TaskMessage): void {
  const { run } = turn;
  if (execution !== run.execution) answer(turn, [token], exits.superseded);
  // Of an earlier round, only the state that went back can still be waiting, and only to be told so again.
  else if (lap < (run.since[state] ?? 0)) answer(turn, [token]);
  else run.tokens[state] = [...new Set([...(run.tokens[state] ?? []), token])].slice(-TOKENS_KEPT);
}

/** Compensation needs no machine, so an end matters only to a run that is still going forward. */
async function ended(turn: Turn, status: string, error?: string): Promise<void> {
  if (turn.run.endedAt !== undefined || turn.run.failure) return;
  const how = `${status.toLowerCase().replace('_', '-')}${error ? `, ${error}` : ''}`;
  const message = `The state machine's execution ended (${how}) before the run did`;
  await raise(turn, { code: 'execution-ended', message, restart: true });
}

async function check(turn: Turn, { check: why, nonce }: AdvanceMessage): Promise<void> {
  const { run, runtime, now } = turn;
  const isDue = now >= run.checkAt;
  if (!why || run.endedAt !== undefined || (why === 'routine' && !isDue)) return;
  if (isDue) {
    run.checkAt = now + CHECK_MS.later;
    turn.wakeups.push(nextCheck(run));
  }
  if (why === 'reconcile') for (const open of Object.values(run.open)) setTimer(turn, open, nonce);
  const graph = graphFor(turn);
  if (run.trouble || run.failure || !graph) return;
  const execution = await runtime.workflows.describe(machineOf(run.mediator, run.shape), run.execution);
  if (execution && execution.status !== 'running') return ended(turn, execution.status, execution.error);
  const isStalled = now - run.updatedAt >= CHECK_MS.first && positionOf(graph, run) === 'moving';
  // A task or an answer that was lost while a run waits would show only once it goes on, so reconciling restarts those too.
  if (!execution || why === 'reconcile' || isStalled) restart(turn);
}

/** A new execution passes the states that were left without doing anything again, and joins the open ones. */
export function restart(turn: Turn): void {
  const { run } = turn;
  answer(turn, Object.values(run.tokens).flat(), exits.superseded);
  run.tokens = {};
  run.execution = executionName(turn.runtime, run.id);
  turn.wakeups.push(startExecution(run));
}

/** Answers every task whose state has been left. */
export function answerMachine(turn: Turn): void {
  const { run } = turn;
  for (const [name, tokens] of Object.entries(run.tokens)) {
    const compensated = run.endedAt === undefined ? undefined : null;
    const exit = name === COMPENSATE ? compensated : run.failure ? exits.failed : run.left[name];
    if (exit === undefined) continue;
    answer(turn, tokens, exit ?? undefined);
    delete run.tokens[name];
  }
}
