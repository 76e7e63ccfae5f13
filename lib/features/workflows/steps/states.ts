import { required } from '../../../core/ports/index.ts';
import { exits, type Graph, type LoopBack, type TaskState, taskStateOf } from '../machine/graph.ts';
import type { OpenStep } from '../runs/stored-steps.ts';
import { answer, beginStep, endStep, fail, type RunUpdate, type StepOutcome } from '../runs/update.ts';
import { beginCall, pollCall } from './call.ts';
import { evaluate, readRunData } from './data.ts';
import { pollSend } from './send.ts';
import { beginWait, pollWait } from './wait.ts';

/** Carries out a state's action. It is called the first time in each round that the machine enters the state. */
export async function enterState(update: RunUpdate, graph: Graph, state: TaskState): Promise<void> {
  const { run } = update;
  const { name, action, guards } = state;
  const sends = action.kind === 'send' || action.kind === 'each' || action.kind === 'publish';
  for (const [index, { test, loop }] of guards.entries()) {
    if (test(await readRunData(update, graph, loop))) continue;
    run.left[name] = exits.otherwise(index);
    return;
  }
  const needsData = !sends && action.kind !== 'pass' && action.kind !== 'again';
  const data = needsData ? await readRunData(update, graph, state.loop) : {};
  switch (action.kind) {
    case 'pass':
      run.left[name] = null;
      return;
    case 'again':
      return goBack(update, name, action);
    case 'fail': {
      const open = beginStep(update, { name, kind: 'fail', status: 'running' });
      await endStep(update, open, { status: 'failed' });
      return fail(run, String(evaluate(action.reason, data)) || `Step ${name} failed it`);
    }
    case 'call':
      run.open[name] = await beginCall(update, action, data);
      return;
    case 'wait':
    case 'ask':
    case 'sleep':
      run.open[name] = await beginWait(update, action, data);
      break;
    default:
      run.open[name] = beginStep(update, {
        name,
        kind: action.kind,
        type: action.type.type,
        status: 'running',
      });
  }
  // A person's task is not stored until the update is, so it cannot be polled yet. Other steps may end at once.
  if (action.kind !== 'ask') await pollStep(update, graph, state);
}

/** Checks whether an open step has ended, and if so, records which exit the run takes from the step's state. */
export async function pollStep(update: RunUpdate, graph: Graph, state: TaskState): Promise<void> {
  const { run } = update;
  const { name, action, recovery } = state;
  const open = required(run.open[name], `the open step ${name}`);
  const outcome = await outcomeOf(update, graph, state, open);
  if (!outcome) return;
  await endStep(update, open, outcome);
  delete run.open[name];
  const { status, refusal, discarded } = outcome;
  const continues = status === 'timed-out' && 'onTimeout' in action && action.onTimeout === 'continue';
  if (status === 'succeeded' || continues) {
    run.left[name] = null;
  } else if (recovery && !discarded) {
    const last = taskStateOf(graph, recovery.again).action;
    const { body, atMost } = required(last.kind === 'again' ? last : undefined, `the loop of step ${name}`);
    if ((run.rounds[recovery.again] ?? 0) + 1 >= atMost)
      fail(run, `Step ${name} was refused ${atMost} times`);
    for (const former of body) delete run.results[former];
    run.left[name] = exits.refused;
  } else {
    const how = refusal ? `was refused (${refusal.code}): ${refusal.detail}` : 'passed its deadline';
    const isNumberedWait = action.kind === 'wait' && run.parent && /#\d+$/.test(run.key);
    const hint = isNumberedWait ? `. It takes only messages for the key ${run.key}` : '';
    fail(run, `Step ${name} ${how}${hint}`);
  }
  run.results[name] = open.record.number;
}

function outcomeOf(
  update: RunUpdate,
  graph: Graph,
  { name, action }: TaskState,
  open: OpenStep,
): Promise<StepOutcome | undefined> {
  if (action.kind === 'wait' || action.kind === 'ask' || action.kind === 'sleep')
    return pollWait(update, action, open);
  if (action.kind === 'call') return pollCall(update, open);
  return pollSend(
    update,
    graph,
    required('type' in action ? action : undefined, `the send step ${name}`),
    open,
  );
}

function goBack(update: RunUpdate, name: string, { body, atMost, retries }: LoopBack): void {
  const { run } = update;
  const rounds = (run.rounds[name] ?? 0) + 1;
  if (rounds >= atMost) {
    fail(run, `The test of ${name} did not hold after ${atMost} rounds`);
    return;
  }
  run.lap++;
  answer(update, run.tokens[name] ?? []);
  const results = Object.entries(run.results).filter(([step]) => body.includes(step));
  for (const state of [...body, name]) {
    run.since[state] = run.lap;
    delete run.tokens[state];
    delete run.left[state];
    delete run.rounds[state];
    delete run.previous?.[state];
    if (!retries) delete run.results[state];
  }
  run.rounds[name] = rounds;
  if (!retries) run.previous = { ...run.previous, [name]: Object.fromEntries(results) };
}
