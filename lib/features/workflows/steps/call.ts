import { checkedKey, parse, storable } from '../../../core/contracts/index.ts';
import { required } from '../../../core/ports/index.ts';
import { BatonError } from '../../../model/errors.ts';
import type { MessageType } from '../../../model/messages.ts';
import { type CallStep, everyStep, type RunData } from '../../../model/workflows/steps.ts';
import type { Workflow } from '../../../model/workflows/workflow.ts';
import { keyIn, runName } from '../runs/names.ts';
import { readRun, readStoredWithRun, startRun } from '../runs/run.ts';
import { statusOf } from '../runs/stored.ts';
import type { OpenStep, Versioned } from '../runs/stored-steps.ts';
import { beginStep, type RunUpdate, type StepOutcome, stage, stagedItem } from '../runs/update.ts';
import { compensateCalled, readCalled, recordUndo } from './compensate.ts';
import { noteNotUndone } from './not-undone.ts';

export async function beginCall(update: RunUpdate, step: CallStep, data: RunData): Promise<OpenStep> {
  const { runtime, run } = update;
  const { name: workflow, input: schema, start } = step.workflow;
  const input = storable(step.input(data), 'input');
  parse(schema, structuredClone(input), 'input');
  const wanted = checkedKey(step.key?.(data) ?? run.key, 'key');
  const key = await freeKey(update, workflow, wanted);
  const missed = key === wanted ? undefined : missedByNumberedRun(update, step.workflow, wanted);
  if (missed) {
    const [taken, numbered] = [wanted, key].map((text) => JSON.stringify(text));
    const message = `Workflow ${workflow} already has a run ${taken}, and a run ${numbered} would miss ${missed.type} with that key. Give each call a \`key\` of its own.`;
    throw new BatonError('invalid-key', message);
  }
  const origin = {
    ...required(update.callees[workflow], `the plan of workflow ${workflow}`),
    workflow,
    key,
    provenance: { ...run.provenance, hops: run.provenance.hops + 1 },
    parent: { workflow: run.workflow, key: run.key, id: run.id, mediator: run.mediator },
    followsHeardBy: run.followsHeardBy,
  };
  stage(update, ...(await startRun(runtime, origin, { version: start?.version, data: input })));
  return beginStep(update, { name: step.name, kind: 'call', status: 'waiting', run: { workflow, key } });
}

/**
 * A message that a run with a numbered key would wait for in vain, because it goes to the plain key. A run that sends
 * anything may pass its own key on, and so get its messages. A `cancelOn` event of the caller's reaches the run
 * through the caller.
 */
function missedByNumberedRun(
  { workflow, run }: RunUpdate,
  called: Workflow,
  wanted: string,
): MessageType | undefined {
  // A run that 0.1.0 started goes on as it would have.
  if (!run.followsHeardBy) return undefined;
  const steps = everyStep(called.versions[0].blocks);
  const isSilent = steps.every((step) => !('type' in step) && step.kind !== 'ask' && step.kind !== 'call');
  const awaited = isSilent ? steps.flatMap((step) => (step.kind === 'wait' ? step.types : [])) : [];
  const cancelsCaller = ({ type }: MessageType): boolean =>
    wanted === run.key && (workflow.cancelOn ?? []).some((event) => event.type === type);
  return awaited[0] ?? called.cancelOn?.find((event) => !cancelsCaller(event));
}

/**
 * A key has only one run, so further calls with the same key get `key#2`, `key#3` and so on. A binary search finds the
 * first free one.
 */
async function freeKey(update: RunUpdate, workflow: string, wanted: string): Promise<string> {
  const keyOf = (count: number): string => checkedKey(count === 1 ? wanted : `${wanted}#${count}`, 'key');
  async function isTaken(count: number): Promise<boolean> {
    const name = runName(workflow, keyOf(count));
    return (stagedItem(update, keyIn(name, 'run')) ?? (await readRun(update.runtime, name))) !== undefined;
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

export async function pollCall(update: RunUpdate, open: OpenStep): Promise<StepOutcome | undefined> {
  if (update.run.failure) return (await compensateCalled(update, open)) && { status: 'cancelled' };
  const { value: called } = await readCalled(update, open);
  if (called.endedAt === undefined) return undefined;
  if (called.status !== 'succeeded') {
    if (called.notUndone || called.status === 'failed') noteNotUndone(update.run, open.record.name);
    return { status: 'refused', refusal: { code: statusOf(called), detail: called.failure ?? '' } };
  }
  await recordUndo(update, open, { run: open.record.run });
  const { run } = update;
  const fields = called.placeholders?.result;
  if (called.hasLostQuote && fields) run.hasLostQuote = true;
  if (fields) run.placeholders = { ...run.placeholders, [keyIn(run, 'step', open.record.number).sk]: fields };
  const result = await readStoredWithRun<Versioned>(update.runtime, keyIn(called, 'result'));
  return { status: 'succeeded', result: result?.value ?? { data: null } };
}
