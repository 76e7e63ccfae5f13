import type { Step } from '../../model/workflows/steps.ts';
import { beginCall, moveCall } from './call-step.ts';
import { evaluate, readRunData } from './data.ts';
import { type Again, exits, type Graph, type TaskState } from './graph.ts';
import type { OpenStep } from './run.ts';
import { moveSend } from './send-step.ts';
import { answer, beginStep, type Ending, endStep, fail, type Turn } from './turn.ts';
import { beginWait, moveWait } from './wait-steps.ts';

/** Does what a state is for, the first time in a round that the machine enters it. */
export async function enter(turn: Turn, graph: Graph, state: TaskState): Promise<void> {
  const { run } = turn;
  const { name, action, guards } = state;
  const sends = action.kind === 'send' || action.kind === 'each' || action.kind === 'publish';
  const data = sends && guards.length === 0 ? {} : await readRunData(turn, graph);
  const unmet = guards.findIndex(({ test }) => !test(data));
  if (unmet >= 0) {
    run.left[name] = exits.otherwise(unmet);
    return;
  }
  switch (action.kind) {
    case 'pass':
      run.left[name] = null;
      return;
    case 'again':
      return goBack(turn, name, action);
    case 'fail':
      await endStep(turn, await beginStep(turn, { name, kind: 'fail', status: 'running' }), {
        status: 'failed',
      });
      return fail(run, String(evaluate(action.reason, data)) || `Step ${name} failed it`);
    case 'call':
      run.open[name] = await beginCall(turn, action, data);
      return;
    case 'wait':
    case 'ask':
    case 'sleep':
      run.open[name] = await beginWait(turn, action, data);
      break;
    default:
      run.open[name] = await beginStep(turn, {
        name,
        kind: action.kind,
        type: action.type.type,
        status: 'running',
      });
  }
  // A task is not stored yet, so there is nothing to look at. The others may be able to end at once.
  if (action.kind !== 'ask') await move(turn, graph, state);
}

/** Looks whether an open step has ended, and if so, where the run goes from it. */
export async function move(turn: Turn, graph: Graph, state: TaskState): Promise<void> {
  const { run } = turn;
  const { name, recovery } = state;
  const step = state.action as Step;
  const open = run.open[name] as OpenStep;
  const ending = await endingOf(turn, graph, state, open);
  if (!ending) return;
  await endStep(turn, open, ending);
  delete run.open[name];
  const { status, refusal, discarded } = ending;
  if (
    status === 'succeeded' ||
    (status === 'timed-out' && 'onTimeout' in step && step.onTimeout === 'continue')
  ) {
    run.left[name] = null;
  } else if (recovery && !discarded) {
    const { body, atMost } = (graph.states.get(recovery.again) as TaskState).action as Again;
    if ((run.rounds[recovery.again] ?? 0) + 1 >= atMost)
      fail(run, `Step ${name} was refused ${atMost} times`);
    for (const former of body) delete run.results[former];
    run.left[name] = exits.refused;
  } else {
    const how = refusal ? `was refused (${refusal.code}): ${refusal.detail}` : 'passed its deadline';
    fail(run, `Step ${name} ${how}`);
  }
  run.results[name] = open.record.number;
}

function endingOf(turn: Turn, graph: Graph, state: TaskState, open: OpenStep): Promise<Ending | undefined> {
  const { action } = state;
  if (action.kind === 'wait' || action.kind === 'ask' || action.kind === 'sleep')
    return moveWait(turn, action, open);
  return action.kind === 'call' ? moveCall(turn, open) : moveSend(turn, graph, state, open);
}

function goBack(turn: Turn, name: string, { body, atMost, retries }: Again): void {
  const { run } = turn;
  const rounds = (run.rounds[name] ?? 0) + 1;
  if (rounds >= atMost) {
    fail(run, `The test of ${name} did not hold after ${atMost} rounds`);
    return;
  }
  run.lap++;
  answer(turn, run.tokens[name] ?? []);
  for (const state of [...body, name]) {
    run.since[state] = run.lap;
    delete run.tokens[state];
    delete run.left[state];
    delete run.rounds[state];
    if (!retries) delete run.results[state];
  }
  run.rounds[name] = rounds;
}
