import type { Provenance } from '../../core/contracts/index.ts';
import type { IndexEntry, ItemKey, Ports, Wakeup, Write } from '../../core/ports/index.ts';
import { digest, newToken, putRecord, readRecord, type Stored, sortable } from '../../core/store/index.ts';
import { machineOf } from './graph.ts';
import type { StepRecord } from './history.ts';
import { type RunAddress, toMediator, wakeRun } from './messages.ts';

export const RUN_STATUSES = ['running', 'waiting', 'succeeded', 'compensated', 'failed'] as const;
export type RunStatus = (typeof RUN_STATUSES)[number];

/** AWS reports an execution's end only as best it can, so a run in flight also looks for itself. */
export const CHECK_MS = { first: 3_600_000, later: 86_400_000 };

/** A run's partition holds its record, input, result, steps, tasks and early messages. None of it expires. */
export interface RunName {
  readonly workflow: string;
  readonly id: string;
}

/** The letters of one step, posted and answered in order. */
export interface Letters {
  readonly to: string;
  count: number;
  posted: number;
  answered: number;
  /** The run failed before all were posted. */
  cut?: boolean;
}

/** A step that has begun and not ended. */
export interface OpenStep {
  readonly record: StepRecord;
  letters?: Letters;
  /** Past a wait's deadline: when it next looks for messages that are still on their way, and how often it has. */
  lookAt?: number;
  looks?: number;
}

/** What holds a run until a person resolves its incident. */
export interface Trouble {
  readonly letter: string;
  readonly message: string;
  /** The execution is gone, so going on takes a new one. */
  readonly restart: boolean;
}

/** Where a run stands. Its size follows the workflow's, and not the data's. Maps are by the state's name. */
export interface Run extends RunName, RunAddress {
  readonly key: string;
  readonly shape: string;
  provenance: Pick<Provenance, 'correlationId' | 'causationId' | 'hops'>;
  readonly parent?: RunName & RunAddress & { readonly key: string };
  /** Unset on a run that 0.1.0 started, and on those it calls. Their commands' events reach views and topics alone. */
  readonly followsHeardBy?: boolean;
  readonly startedAt: number;
  status: RunStatus;
  updatedAt: number;
  endedAt?: number;
  checkAt: number;
  execution: string;
  /** The task tokens that wait for an answer. They never leave the mediator. */
  tokens: Record<string, string[]>;
  open: Record<string, OpenStep>;
  /** How each state was left in this round: by an error's name, or by null for onward. A new execution replays these. */
  left: Record<string, string | null>;
  lap: number;
  /** The lap at which a state's current round began. */
  since: Record<string, number>;
  /** How often each loop has gone back. */
  rounds: Record<string, number>;
  /** How many steps have begun. */
  steps: number;
  /** The number of the step that holds each name's result. */
  results: Record<string, number>;
  /** By type, the number up to which waits have used every event or signal. */
  taken: Record<string, number>;
  /** By type, the higher numbers that waits have used, past a message that came too late for them. */
  takenAhead?: Record<string, number[]>;
  /** The steps to compensate, in the order in which they finished. */
  undo: number[];
  undoing?: OpenStep;
  /** Why it is, or was, compensated. */
  failure?: string;
  trouble?: Trouble;
  /** The turns that were begun with care and have not come back, and who may still be at the last until when. */
  attempt?: { readonly count: number; readonly due: number; readonly by?: string };
}

/** Data as it was sent, to be upcast and validated when it is read. */
export interface Versioned {
  readonly version?: number;
  readonly data: unknown;
}

export function runName(workflow: string, key: string): RunName {
  return { workflow, id: digest(key) };
}

export function runPartition({ workflow, id }: RunName): string {
  return `run#${workflow}#${id}`;
}

export function keyIn(run: RunName, kind: string, number?: number): ItemKey {
  return { pk: runPartition(run), sk: number === undefined ? kind : `${kind}#${sortable(number, 9)}` };
}

export function readRun(ports: Ports, name: RunName): Promise<Stored<Run> | undefined> {
  return readRecord<Run>(ports, keyIn(name, 'run'));
}

/** The index and the partition that list a workflow's runs by their start. */
export function runIndex(workflow: string, status?: RunStatus): [number, string] {
  return status ? [1, `runs#${workflow}#${status}`] : [0, `runs#${workflow}`];
}

/** Lists the runs that have not ended, as `workflow/shape/id`. */
export const IN_FLIGHT = [2, 'runs-in-flight'] as const;

export function putRun(ports: Ports, run: Run, expect: number, wakeups: readonly Wakeup[]): Promise<Write> {
  const sort = `${sortable(run.startedAt, 14)}.${run.id}`;
  const indexes: IndexEntry[] = [undefined, run.status].map((status) => ({
    partition: runIndex(run.workflow, status)[1],
    sort,
  }));
  if (run.endedAt === undefined)
    indexes.push({ partition: IN_FLIGHT[1], sort: `${run.workflow}/${run.shape}/${run.id}` });
  return putRecord(ports, keyIn(run, 'run'), run, { expect, indexes, wakeups });
}

export function executionName(ports: Ports, id: string): string {
  return `${id}-${newToken(ports)}`;
}

export function startExecution(run: Run): Wakeup {
  const data = { run: run.id, execution: run.execution, lap: run.lap };
  return toMediator(run, { kind: 'start', machine: machineOf(run.mediator, run.shape), data });
}

export function nextCheck(run: Run): Wakeup {
  return wakeRun(run, 'check', { due: run.checkAt, check: 'routine' });
}

/** The writes that start a run. They conflict if its key has one. */
export function startRun(
  ports: Ports,
  origin: Pick<Run, 'workflow' | 'key' | 'mediator' | 'shape' | 'provenance' | 'parent' | 'followsHeardBy'>,
  input: Versioned,
): Promise<Write[]> {
  const now = ports.clock.now();
  const { id } = runName(origin.workflow, origin.key);
  const run: Run = {
    ...origin,
    id,
    status: 'running',
    startedAt: now,
    updatedAt: now,
    checkAt: now + CHECK_MS.first,
    execution: executionName(ports, id),
    tokens: {},
    open: {},
    left: {},
    lap: 0,
    since: {},
    rounds: {},
    steps: 0,
    results: {},
    taken: {},
    undo: [],
  };
  return Promise.all([
    putRun(ports, run, 0, [startExecution(run), nextCheck(run)]),
    putRecord(ports, keyIn(run, 'input'), input),
  ]);
}

/** The write that makes a run stop and compensate what it has done, even after it has succeeded. */
export function cancelRun(ports: Ports, { value, revision }: Stored<Run>, reason: string): Promise<Write> {
  const status = value.trouble ? 'failed' : 'running';
  const run: Run = { ...value, failure: reason, status, updatedAt: ports.clock.now(), endedAt: undefined };
  return putRun(ports, run, revision, [wakeRun(run, `cancel-${revision}`)]);
}
