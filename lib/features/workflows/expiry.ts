import pMap from 'p-map';
import { forwarderOf } from '../../core/contracts/index.ts';
import { MAX_SKEW_MS, type Ports, type Range } from '../../core/ports/index.ts';
import {
  cutoffOf,
  type Expirer,
  expirePosted,
  type Posted,
  readPosted,
  removalWithBlob,
  removeItems,
  startExpiry,
} from '../../core/retention/index.ts';
import type { Deployment, Runtime } from '../../core/runtime/index.ts';
import {
  itemsIn,
  listRecords,
  recordOf,
  recordsIn,
  type Stored,
  tryWrite,
  write,
} from '../../core/store/index.ts';
import type { Workflow } from '../../model/workflows/workflow.ts';
import { workflowsOf } from './machine/declared.ts';
import { keyIn, runName, runPartition } from './runs/names.ts';
import { putRun, readRun, stepRecordOf } from './runs/run.ts';
import { type EarlierRun, type Run, runIndex } from './runs/stored.ts';
import { ALL_BUFFERED, type BufferedMessage } from './runs/stored-buffer.ts';
import { inboxKey, type StepRecord } from './runs/stored-steps.ts';

// An expired run leaves its record behind, without data and in no index. A late message finds it ended, its key starts
// no second run, and a next run goes on from its step numbers, of which the ids of commands are made.

const RUNS_PER_STEP = 50;

/** Most steps have one message, so the first read looks for few. */
const MESSAGES_AT_ONCE = { first: 2, later: 50 };

interface State {
  readonly workflow: string;
  readonly cursor?: string;
}

function keptWorkflows({ app }: Deployment): Workflow[] {
  const all = workflowsOf(app).map(({ definition }) => definition);
  return all.filter(({ keep }) => keep).sort((a, b) => (a.name < b.name ? -1 : 1));
}

export async function deployRunExpiry(deployment: Deployment): Promise<void> {
  if (keptWorkflows(deployment).length > 0) await startExpiry(deployment.runtime);
}

export const expireRuns: Expirer<State> = async (deployment, state) => {
  const { runtime } = deployment;
  const [workflow, next] = keptWorkflows(deployment).filter(({ name }) => name >= (state?.workflow ?? ''));
  if (!workflow?.keep) return { keeps: false };
  const { name, keep, startAgain } = workflow;
  const cutoff = cutoffOf(runtime, keep);
  const listing = { cursor: state?.workflow === name ? state.cursor : undefined, limit: RUNS_PER_STEP };
  const { records, cursor } = await listRecords<Run>(runtime, runIndex(name), listing);
  await pMap(records, (stored) => expireKey(runtime, stored, cutoff), { concurrency: 8 });
  // Runs are listed by their start. A recent one matters only if it has taken the key of earlier ones.
  const goesOn = cursor !== null && (startAgain || Number.parseInt(cursor, 10) < cutoff);
  return { keeps: true, state: goesOn ? { workflow: name, cursor } : next && { workflow: next.name } };
};

/** Returns whether nothing is left of the key's runs. A cutoff of `Infinity` is for a run whose caller has expired. */
async function expireKey(runtime: Runtime, stored: Stored<Run>, cutoff: number): Promise<boolean> {
  const { value: run } = stored;
  if (run.expired === 'removed') return true;
  const isClear = !run.again || (await expireEarlier(runtime, run, cutoff));
  let { revision } = stored;
  if (!run.expired) {
    if ((run.endedAt ?? Infinity) >= cutoff) return false;
    if (cutoff !== Infinity && (await isNeededByCaller(runtime, run))) return false;
    // The next run of the key would store its own input, so these go together with the change of the record.
    const data = await runtime.store.getMany([keyIn(run, 'input'), keyIn(run, 'result')]);
    const removals = data.flatMap((item) => (item ? removalWithBlob(runtime, item) : []));
    if (
      !(await tryWrite(runtime, [
        await putRun(runtime, emptied(run, 'removing'), revision++, []),
        ...removals,
      ]))
    )
      return false;
  }
  await removeMail(runtime, run, cutoff);
  if (!(await removeSteps(runtime, run, run.steps)) || !isClear) return false;
  return tryWrite(runtime, [await putRun(runtime, emptied(run, 'removed'), revision, [])]);
}

function emptied(run: Run, expired: Run['expired']): Run {
  const failure = run.failure && 'It has expired';
  return {
    ...run,
    expired,
    failure,
    open: {},
    results: {},
    undo: [],
    previous: undefined,
    undoing: undefined,
    trouble: undefined,
  };
}

/** A run that has succeeded is still compensated if any run above it fails. */
async function isNeededByCaller(ports: Ports, { parent, endedAt = Infinity }: Run): Promise<boolean> {
  const caller = parent && (await readRun(ports, parent))?.value;
  if (!caller || (caller.again && caller.startedAt > endedAt + MAX_SKEW_MS)) return false;
  return caller.endedAt === undefined || isNeededByCaller(ports, caller);
}

/** Removes the expired runs that had the key before this one. Returns whether none is left. */
async function expireEarlier(runtime: Runtime, run: Run, cutoff: number): Promise<boolean> {
  const range = {
    from: keyIn(run, 'earlier', 1).sk,
    to: keyIn(run, 'earlier', (run.again?.number ?? 1) - 1).sk,
  };
  const all = await recordsIn<EarlierRun>(runtime, runPartition(run), range);
  for (const [index, { key, value }] of all.entries()) {
    const lastStep = (all[index + 1]?.value ?? run.again)?.afterStep ?? 0;
    const endedAt = value.endedAt ?? Infinity;
    if (endedAt >= cutoff || !(await removeSteps(runtime, run, lastStep))) return false;
    await removeMail(runtime, { ...run, endedAt: undefined }, endedAt);
    await write(runtime, [{ delete: key }]);
  }
  return true;
}

/** Removes what came before `time`, unless the run may still consume it or it is to start the next run. */
async function removeMail(ports: Ports, run: Run, time: number): Promise<void> {
  for await (const item of itemsIn(ports, runPartition(run), ALL_BUFFERED)) {
    const { value: message } = await recordOf<BufferedMessage>(ports, item);
    const isConsumed = message.number <= (run.taken[item.sk.split('#')[1] ?? ''] ?? 0);
    const isUnwanted = run.endedAt !== undefined && !message.provenance;
    if (message.time <= time && (isConsumed || isUnwanted)) await write(ports, removalWithBlob(ports, item));
  }
}

/** Removes the steps up to a number, with their messages and called runs. Returns false if one is unfinished, and its step stays. */
async function removeSteps(runtime: Runtime, run: Run, last: number): Promise<boolean> {
  const pk = runPartition(run);
  const upTo = (kind: string): Range => ({
    from: keyIn(run, kind, 0).sk,
    to: `${keyIn(run, kind, last).sk}~`,
  });
  for (const kind of ['undo', 'list', 'unsent', 'replies', 'task'])
    await removeItems(runtime, pk, upTo(kind));
  let isClear = true;
  for await (const item of itemsIn(runtime, pk, upTo('step'))) {
    const step = stepRecordOf(item);
    if (await (step.run ? expireCalled(runtime, run, step.run) : expireMessages(runtime, run, step)))
      await write(runtime, removalWithBlob(runtime, item));
    else isClear = false;
  }
  return isClear;
}

/** An erasure finds a called run through its caller, so it must not outlast that. */
async function expireCalled(
  runtime: Runtime,
  caller: Run,
  { workflow, key }: Pick<Run, 'workflow' | 'key'>,
): Promise<boolean> {
  const called = await readRun(runtime, runName(workflow, key));
  const { parent } = called?.value ?? {};
  const isOwn = called && parent?.workflow === caller.workflow && parent.id === caller.id;
  return !isOwn || expireKey(runtime, called, Infinity);
}

async function expireMessages(
  runtime: Runtime,
  run: Run,
  { kind, type = '', number }: StepRecord,
): Promise<boolean> {
  const { commands, events } = runtime.wiring;
  const event = events[type];
  const receiver = commands[type]?.handler ?? (event && forwarderOf(event.domain));
  if (!receiver || kind === 'wait') return true;
  const pages: Posted[][] = [];
  for (let from = 0, size = MESSAGES_AT_ONCE.first; ; from += size, size = MESSAGES_AT_ONCE.later) {
    const keys = Array.from({ length: size }, (_, offset) => inboxKey(run, number, from + offset));
    const page = await readPosted(runtime, receiver, keys);
    if (!page.every(({ isFinished }) => isFinished)) return false;
    pages.unshift(page);
    if (page.length < size) break;
  }
  // The last page goes first, so that the search finds the rest after an interruption.
  for (const page of pages)
    await pMap(page, (posted) => expirePosted(runtime, posted, { forGood: false }), { concurrency: 16 });
  return true;
}
