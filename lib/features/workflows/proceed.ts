import { storable } from '../../core/contracts/index.ts';
import { failureOf, isUnavailable } from '../../core/ports/index.ts';
import { putRecord } from '../../core/store/index.ts';
import { BatonError } from '../../model/errors.ts';
import { compensate } from './compensate.ts';
import { readRunData } from './data.ts';
import type { Graph, TaskState } from './graph.ts';
import { wakeRun } from './messages.ts';
import { positionOf } from './position.ts';
import { keyIn } from './run.ts';
import { enter, move } from './states.ts';
import { end, graphFor, isFull, stage, type Turn } from './turn.ts';

/** Moves the open steps, begins those that the machine has reached, and ends or compensates the run. */
export async function proceed(turn: Turn): Promise<void> {
  const { run } = turn;
  const failedBefore = run.failure !== undefined;
  for (const name of Object.keys(run.open)) await atState(turn, name, move);
  for (const name of Object.keys(run.tokens)) {
    // A loop that has just gone back has dropped the tokens of its last round.
    const isNew = name in run.tokens && !(name in run.open || name in run.left);
    if (isNew && !run.failure) await atState(turn, name, enter);
  }
  if (run.failure) {
    // Steps that are still open must hear of it, and the next turn finds this one's writes.
    if (!failedBefore) turn.wakeups.push(wakeRun(run, 'failed'));
    run.status = 'running';
    if (failedBefore && Object.keys(run.open).length === 0 && (await compensate(turn)))
      end(turn, 'compensated');
    return;
  }
  const graph = requiredGraph(turn);
  const position = positionOf(graph, run);
  run.status = position === 'waiting' ? 'waiting' : 'running';
  if (position !== 'done') return;
  if (graph.result) {
    const data = storable(graph.result(await readRunData(turn, graph)) ?? null, 'result');
    stage(turn, await putRecord(turn.runtime, keyIn(run, 'result'), { data }));
  }
  end(turn, 'succeeded');
}

async function atState(turn: Turn, name: string, act: typeof enter): Promise<void> {
  if (isFull(turn)) return;
  const graph = requiredGraph(turn);
  try {
    await act(turn, graph, graph.states.get(name) as TaskState);
  } catch (cause) {
    if (isUnavailable(cause)) throw cause;
    throw new BatonError('step-failed', `Step ${name}: ${failureOf(cause).message}`, { cause });
  }
}

function requiredGraph(turn: Turn): Graph {
  const graph = graphFor(turn);
  if (graph) return graph;
  const message =
    'The run started on steps that the workflow no longer has. List them in `earlier`, then retry.';
  throw new BatonError('unknown-steps', message);
}
