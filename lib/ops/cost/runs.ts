import { sum } from '../../core/ports/index.ts';
import type { Plan } from '../../core/runtime/index.ts';

/** The run, its input and the listener's progress are one transaction. The run has three index entries, and two change at its end. */
export const RUN_ITEMS = { readUnits: 2, writeUnits: 8, indexUnits: 6 };

/** A task rewrites the run twice, once with its token, and stores its step. All of that is in transactions. */
export const TASK_ITEMS = { readUnits: 2, writeUnits: 8.5 };

/** A step's command is listed in the catalogue and under its correlation id. */
export const STEP_COMMAND_INDEXES = { indexUnits: 2 };

/** The part of Amazon States Language that says where a machine goes when nothing fails. */
interface Flow {
  readonly StartAt?: string;
  readonly States?: Readonly<Record<string, { Type: string; Next?: string; Branches?: readonly Flow[] }>>;
}

/** The types of the states that a run passes if no step fails, every test holds, and each loop has one round. */
export function usualStates({ StartAt, States = {} }: Flow): string[] {
  const passed = new Map<string, string[]>();
  for (let name = StartAt; name !== undefined && !passed.has(name); name = States[name]?.Next) {
    const { Type = 'Succeed', Branches = [] } = States[name] ?? {};
    passed.set(name, [Type, ...Branches.flatMap(usualStates)]);
  }
  return [...passed.values()].flat();
}

/** How many tasks on that way follow one another. Tasks that parallel branches begin together count as one. */
export function tasksInARow({ StartAt, States = {} }: Flow): number {
  const passed = new Map<string, number>();
  for (let name = StartAt; name !== undefined && !passed.has(name); name = States[name]?.Next) {
    const { Type, Branches = [] } = States[name] ?? {};
    passed.set(name, Math.max(Type === 'Task' ? 1 : 0, ...Branches.map(tasksInARow)));
  }
  return sum([...passed.values()]);
}

/** How much of the traffic the workflows cause. */
export interface RunTraffic {
  /** For each workflow that sends this type of command, how many it sends in a second. */
  commandsOf(type: string): [workflow: string, rate: number][];
  /** How many events of this type follow from those commands. Not every subscriber hears them. */
  eventsOf(type: string): number;
}

/** Rates are given by type. If others send a type of command too, each run is taken to send one. */
export function runTraffic(
  { nodes, wiring: { commands } }: Plan,
  perSecond: Readonly<Record<string, number>>,
  starts: Readonly<Record<string, string | undefined>>,
): RunTraffic {
  const sendersOf = (type: string): Plan['nodes'] => nodes.filter(({ emits }) => emits.includes(type));
  const runsOf = (workflow: string): number => perSecond[starts[workflow] ?? ''] ?? 0;

  function commandsOf(type: string): [string, number][] {
    const workflows = sendersOf(type).filter(({ kind }) => kind === 'workflow');
    const hasOtherSenders = commands[type]?.open || workflows.length < sendersOf(type).length;
    const share = (perSecond[type] ?? 0) / workflows.length;
    return workflows.map(({ id }) => [id, hasOtherSenders ? Math.min(share, runsOf(id)) : share]);
  }

  function eventsOf(type: string): number {
    const causes = sendersOf(type).flatMap(({ on }) => on.filter((one) => Object.hasOwn(commands, one)));
    const caused = sum(causes.flatMap(commandsOf).map(([, rate]) => rate));
    return Math.min(caused, perSecond[type] ?? 0);
  }

  return { commandsOf, eventsOf };
}
