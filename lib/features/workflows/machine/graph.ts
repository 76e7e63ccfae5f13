import { synchronous } from '../../../core/contracts/index.ts';
import { required } from '../../../core/ports/index.ts';
import { digest } from '../../../core/store/index.ts';
import {
  type Block,
  everyBlock,
  everyStep,
  type FromRun,
  partsOf,
  type RunData,
  type Step,
  type Steps,
} from '../../../model/workflows/steps.ts';
import { awaitedBy } from './declared.ts';

/** The errors with which the mediator answers a task, to send the machine somewhere other than the next state. */
export const exits = {
  failed: 'Baton.Failed',
  refused: 'Baton.Refused',
  otherwise: (guard: number): string => `Baton.Otherwise${guard + 1}`,
  /** A newer execution has taken over the run. */
  superseded: 'Baton.Superseded',
} as const;

/** The state in which a machine waits while its run is compensated. The space keeps it apart from the names of steps. */
export const COMPENSATE = 'compensate run';

const DEFAULT_ROUNDS = 100;

/** A state's name, or null for the end of the flow or of the parallel branch. */
export type Target = string | null;

/** A test that a state makes before it acts. It saves a `branch` block from needing a state and a transition of its own. */
export interface Guard {
  readonly test: FromRun<boolean>;
  readonly otherwise: Target;
  readonly loop?: string;
}

/** Ends a round of a loop, and goes back for another. */
export interface LoopBack {
  readonly kind: 'again';
  /** The states that run again. */
  readonly body: readonly string[];
  readonly atMost: number;
  /** The refused step that is tried again. It may use the results of the recovery steps, so those are kept. */
  readonly retries?: string;
}

export interface TaskState {
  readonly name: string;
  readonly action: Step | LoopBack | { readonly kind: 'pass' };
  readonly guards: readonly Guard[];
  /** The state that ends the `repeat` whose `round` and `previous` the step's functions see. */
  readonly loop?: string;
  readonly next: Target;
  /** The first and the last state of the steps that recover from a refusal. */
  readonly recovery?: { readonly start: string; readonly again: string };
}

export interface ParallelState {
  readonly name: string;
  readonly branches: readonly Target[];
  readonly next: Target;
}

export type State = TaskState | ParallelState;

/** One version of a workflow as states. The machine is compiled from it, and the mediator answers by it. */
export interface Graph extends Steps {
  /** A digest of the states and transitions. It is equal for versions that differ only in functions and deadlines. */
  readonly shape: string;
  readonly start: Target;
  readonly states: ReadonlyMap<string, State>;
  /** The `loop` of the function that gives the result. */
  readonly loop?: string;
}

export function graphOf(steps: Steps): Graph {
  const states = new Map<string, State>();
  const blocks = everyBlock(steps.blocks);
  const numbered = (word: string, block: Block): string =>
    `${word} ${blocks.filter(({ kind }) => kind === block.kind).indexOf(block) + 1}`;
  const add = (state: State): string => states.set(state.name, state) && state.name;

  const loops = new Map<Block, string | undefined>();
  /** A block sees the innermost loop around it, or else the last loop before it, which this returns. */
  function assignLoops(list: readonly Block[], around?: string, before?: string): string | undefined {
    return list.reduce((last, block) => {
      loops.set(block, around ?? last);
      const own = block.kind === 'repeat' ? numbered('repeat', block) : undefined;
      const inner = partsOf(block).map((part) => assignLoops(part, own ?? around, last));
      return own ?? inner.findLast((loop) => loop !== last) ?? last;
    }, before);
  }

  /** Adds the blocks from last to first, so that each state knows its successor. Returns the first state. */
  function sequence(list: readonly Block[], next: Target): Target {
    return list.reduceRight((after, block) => enter(block, after), next);
  }

  function enter(block: Block, next: Target): string {
    const loop = loops.get(block);
    if (block.kind === 'parallel') {
      const branches = block.branches.map((branch) => sequence(branch, null));
      return add({ name: numbered('parallel', block), branches, next });
    }
    if (block.kind === 'branch') {
      const guard = {
        test: (run: RunData) => synchronous(block.test(run), 'the test of a `branch` cannot be async'),
        otherwise: sequence(block.no, next),
        loop,
      };
      const start = sequence(block.yes, next);
      const first = block.yes.length > 0 && start !== null && states.get(start);
      if (first && 'action' in first) return add({ ...first, guards: [guard, ...first.guards] });
      return add({ name: numbered('branch', block), action: { kind: 'pass' }, guards: [guard], next: start });
    }
    const atMost = ('atMost' in block ? block.atMost : undefined) ?? DEFAULT_ROUNDS;
    const known = states.size;
    const added = (): string[] => [...states.keys()].slice(known);
    if (block.kind === 'repeat') {
      const name = numbered('repeat', block);
      const start = sequence(block.body, name) ?? name;
      const guards: Guard[] = [
        {
          test: (run) => !synchronous(block.until(run), '`until` cannot be async'),
          otherwise: next,
          loop: name,
        },
      ];
      add({ name, action: { kind: 'again', body: added(), atMost }, guards, next: start });
      return start;
    }
    const { name } = block;
    if (block.kind !== 'send' || !block.recover) return add({ name, action: block, guards: [], next, loop });
    const again = `${name} again`;
    const start = sequence(block.recover, again) ?? again;
    add({ name, action: block, guards: [], next, loop, recovery: { start, again } });
    add({
      name: again,
      action: { kind: 'again', body: added(), atMost, retries: name },
      guards: [],
      next: name,
    });
    return name;
  }

  const loop = assignLoops(steps.blocks);
  const start = sequence(steps.blocks, null);
  return { ...steps, start, states, loop, shape: shapeOf(steps, states) };
}

export function stateOf({ states }: Graph, name: string): State {
  return required(states.get(name), `the state ${name}`);
}

export function taskStateOf(graph: Graph, name: string): TaskState {
  const state = stateOf(graph, name);
  return required('action' in state ? state : undefined, `the action of the state ${name}`);
}

/** Maps each exit of a state to its target. `exits.failed`, which every state has, is left out. */
export function jumpsOf({ guards, recovery }: TaskState): Map<string, Target> {
  const jumps = new Map(guards.map(({ otherwise }, index) => [exits.otherwise(index), otherwise]));
  return recovery ? jumps.set(exits.refused, recovery.start) : jumps;
}

function shapeOf({ blocks }: Steps, states: Graph['states']): string {
  const transitions = [...states.values()].map((state) => [
    state.name,
    state.next,
    'branches' in state ? state.branches : [...jumpsOf(state)],
  ]);
  const subjects = everyStep(blocks).map((step) => [
    step.kind,
    subjectOf(step),
    'compensate' in step && step.compensate ? step.compensate.command.type : false,
    // These change the form of the step's result. Other steps add nothing here, so that their shapes stay as they were.
    ...('isRace' in step || ('onRefusal' in step && step.onRefusal === 'collect') ? [true] : []),
  ]);
  return digest(JSON.stringify([transitions, subjects])).slice(0, 8);
}

function subjectOf(step: Step): string | false {
  if (step.kind === 'wait') return awaitedBy(step);
  return 'type' in step ? step.type.type : 'workflow' in step && step.workflow.name;
}

/** Each shape has a machine of its own, so that a deploy never changes one under its executions. */
export function machineOf(mediator: string, shape: string): string {
  return `${mediator}.${shape}`;
}
