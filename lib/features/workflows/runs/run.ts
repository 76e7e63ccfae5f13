import type { ItemKey, Ports, Wakeup, Write } from '../../../core/ports/index.ts';
import { type Item, required } from '../../../core/ports/index.ts';
import { newToken, putRecord, readRecord, type Stored } from '../../../core/store/index.ts';
import { machineOf } from '../machine/graph.ts';
import { toMediator, wakeRun } from './messages.ts';
import { keyIn, type RunName, runName } from './names.ts';
import { indexEntriesOfRun, type Run } from './stored.ts';
import type { StepRecord, Versioned } from './stored-steps.ts';

/** AWS reports the end of an execution only on a best-effort basis, so a run in flight also checks at these intervals. */
export const CHECK_MS = { first: 3_600_000, later: 86_400_000 };

export function readRun(ports: Ports, name: RunName): Promise<Stored<Run> | undefined> {
  return readRecord<Run>(ports, keyIn(name, 'run'));
}

/**
 * Reads a record that is stored in one transaction with a run. On DynamoDB the run may be readable a moment before it,
 * so a record that is missing is waited for.
 */
export async function readStoredWithRun<T>(ports: Ports, key: ItemKey): Promise<Stored<T> | undefined> {
  const stored = await readRecord<T>(ports, key);
  return stored ?? ((await ports.store.awaitWrite?.(key)) ? readRecord<T>(ports, key) : undefined);
}

export function putRun(ports: Ports, run: Run, expect: number, wakeups: readonly Wakeup[]): Promise<Write> {
  return putRecord(ports, keyIn(run, 'run'), run, { expect, indexes: indexEntriesOfRun(run), wakeups });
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

/** The fields of a run in which no step is open or has left anything. */
export function noSteps(): Pick<
  Run,
  'tokens' | 'open' | 'left' | 'lap' | 'since' | 'rounds' | 'results' | 'undo'
> {
  return { tokens: {}, open: {}, left: {}, lap: 0, since: {}, rounds: {}, results: {}, undo: [] };
}

/** Returns the writes that start a run. They conflict if the key already has a run, unless they replace it. */
export function startRun(
  ports: Ports,
  origin: Pick<
    Run,
    'workflow' | 'key' | 'mediator' | 'shape' | 'provenance' | 'parent' | 'followsHeardBy' | 'again'
  >,
  input: Versioned,
  replaced?: Stored<Run>,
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
    ...noSteps(),
    // Step numbers go on, because the ids of a run's commands and tasks are made from them.
    steps: replaced?.value.steps ?? 0,
    taken: replaced?.value.taken ?? {},
    takenAhead: replaced?.value.takenAhead,
  };
  return Promise.all([
    putRun(ports, run, replaced?.revision ?? 0, [startExecution(run), nextCheck(run)]),
    putRecord(ports, keyIn(run, 'input'), input),
  ]);
}

/** The write that makes a run stop and compensate what it has done, even after it has succeeded. */
export function cancelRun(
  ports: Ports,
  { value, revision }: Stored<Run>,
  why: Pick<Run, 'failure' | 'cancelled'>,
): Promise<Write> {
  const status = value.trouble ? 'failed' : 'running';
  const run: Run = { ...value, ...why, status, updatedAt: ports.clock.now(), endedAt: undefined };
  return putRun(ports, run, revision, [wakeRun(run, `cancel-${revision}`)]);
}

/** The record is the item's body, so that steps can be listed without the blobs of large results. */
export function putStep(ports: Ports, run: RunName, record: StepRecord, result?: Versioned): Promise<Write> {
  return putRecord(ports, keyIn(run, 'step', record.number), result, { body: JSON.stringify(record) });
}

export function stepRecordOf(item: Item | undefined): StepRecord {
  return JSON.parse(required(item?.body, 'the record of a step'));
}
