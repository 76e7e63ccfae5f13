import { type Graph, jumpsOf, type State, type Target } from '../machine/graph.ts';
import type { Run } from '../runs/stored.ts';

/** What a flow does: `moving` is between states, where the next task is on its way from the machine. */
export type Position = 'moving' | 'running' | 'waiting' | 'done';

const BUSIEST_FIRST = ['moving', 'running', 'waiting'] as const;

/** Follows the ways by which states were left, to where the run stands. It waits only if all its branches do. */
export function positionOf(graph: Graph, run: Run, start: Target = graph.start): Position {
  for (let target = start; target !== null; ) {
    const state = graph.states.get(target) as State;
    if ('branches' in state) {
      const positions = state.branches.map((branch) => positionOf(graph, run, branch));
      const busiest = BUSIEST_FIRST.find((position) => positions.includes(position));
      if (busiest) return busiest;
      target = state.next;
      continue;
    }
    const exit = run.left[target];
    if (exit === undefined) return (run.open[target]?.record.status as Position | undefined) ?? 'moving';
    target = exit === null ? state.next : (jumpsOf(state).get(exit) as Target);
  }
  return 'done';
}
