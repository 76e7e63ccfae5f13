import { checkedKey, parse, storable } from '../../core/contracts/index.ts';
import { readRecord } from '../../core/store/index.ts';
import type { CallStep, RunData } from '../../model/workflows/steps.ts';
import { compensateCalled, readCalled, remember } from './compensate.ts';
import { keyIn, type OpenStep, type Run, readRun, runName, startRun, type Versioned } from './run.ts';
import { beginStep, type Ending, stage, type Turn, wasStaged } from './turn.ts';

export async function beginCall(turn: Turn, step: CallStep, data: RunData): Promise<OpenStep> {
  const { runtime, run } = turn;
  const { name: workflow, input: schema, start } = step.workflow;
  const input = storable(step.input(data), 'input');
  parse(schema, structuredClone(input), 'input');
  const key = await freeKey(turn, workflow, checkedKey(step.key?.(data) ?? run.key, 'key'));
  const origin = {
    ...(turn.callees[workflow] as Pick<Run, 'mediator' | 'shape'>),
    workflow,
    key,
    provenance: { ...run.provenance, hops: run.provenance.hops + 1 },
    parent: { workflow: run.workflow, key: run.key, id: run.id, mediator: run.mediator },
    followsHeardBy: run.followsHeardBy,
  };
  stage(turn, ...(await startRun(runtime, origin, { version: start?.version, data: input })));
  return beginStep(turn, { name: step.name, kind: 'call', status: 'waiting', run: { workflow, key } });
}

/** A key has one run, so a further call under the same key gets `key#2`, and so on. The first free one is found by halving. */
async function freeKey(turn: Turn, workflow: string, wanted: string): Promise<string> {
  const keyOf = (count: number): string => checkedKey(count === 1 ? wanted : `${wanted}#${count}`, 'key');
  async function isTaken(count: number): Promise<boolean> {
    const name = runName(workflow, keyOf(count));
    return (wasStaged(turn, keyIn(name, 'run')) ?? (await readRun(turn.runtime, name))) !== undefined;
  }

  let [taken, free] = [0, 1];
  while (await isTaken(free)) [taken, free] = [free, 2 * free];
  while (free - taken > 1) {
    const middle = (taken + free) / 2;
    if (await isTaken(middle)) taken = middle;
    else free = middle;
  }
  return keyOf(free);
}

export async function moveCall(turn: Turn, open: OpenStep): Promise<Ending | undefined> {
  if (turn.run.failure) return (await compensateCalled(turn, open)) && { status: 'cancelled' };
  const { value: called } = await readCalled(turn, open);
  if (called.endedAt === undefined) return undefined;
  if (called.status !== 'succeeded') {
    return { status: 'refused', refusal: { code: called.status, detail: called.failure ?? '' } };
  }
  await remember(turn, open, { run: open.record.run });
  const result = await readRecord<Versioned>(turn.runtime, keyIn(called, 'result'));
  return { status: 'succeeded', result: result?.value ?? { data: null } };
}
