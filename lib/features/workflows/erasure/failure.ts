// The reason for a run's failure or hold may be a text in which the workflow's own code has reworded a quote.

import { everyStep } from '../../../model/workflows/steps.ts';
import { stepRecordOf } from '../runs/run.ts';
import { CALLER_FAILED, type Run } from '../runs/stored.ts';
import type { StepRecord } from '../runs/stored-steps.ts';
import { evaluate } from '../steps/data.ts';
import { REPLACED } from '../steps/placeholders.ts';
import { derive, type KnownRun } from './derived.ts';
import { type Part, partsOfKind, type RunDraft, type Visit } from './draft.ts';
import { eraseHolds } from './holds.ts';
import { type Sparing, spared } from './remake.ts';

/** Call it after all changes to the run's data. */
export async function eraseRewordedReasons(
  visit: Visit,
  draft: RunDraft,
  known: KnownRun | undefined,
  sparing: Sparing,
): Promise<void> {
  const run = draft.run?.value;
  if (!draft.run || !run || run.expired) return;
  const { trouble } = run;
  const erase = (reason: string): string =>
    reason.startsWith(REPLACED) ? reason : sparing.withoutWords(reason);
  draft.run.value = {
    ...run,
    failure: run.failure && (await failureOf(run, draft, known, sparing)),
    trouble: trouble && { ...trouble, message: erase(trouble.message) },
  };
  await eraseHolds(visit, run, erase, { withIncidents: true });
}

async function failureOf(
  { failure = '', cancelled, status, again }: Run,
  draft: RunDraft,
  known: KnownRun | undefined,
  sparing: Sparing,
): Promise<string> {
  if (cancelled) return failure;
  const record = partsOfKind(draft, 'step')
    .map(({ item }) => stepRecordOf(item))
    .find(({ kind, number }) => kind === 'fail' && number > (again?.afterStep ?? 0));
  // A run whose incident was discarded has that incident's error as its reason.
  if (!record) return status === 'failed' ? sparing.withoutWords(failure) : failure;
  const step = known && everyStep(known.graph.blocks).find(({ name }) => name === record.name);
  const reason = await derive(
    known,
    record,
    (data) => step?.kind === 'fail' && evaluate(step.reason, data),
    true,
  );
  return String(spared(sparing, failure, reason));
}

/** A caller repeats the reason of a called run that has failed, in its step and in its own reason. */
export function copyCalledFailure(caller: RunDraft, step: Part, called: Run | undefined): void {
  const record: StepRecord = stepRecordOf({ ...step.item, body: step.body });
  const { refusal } = record;
  const detail = called?.expired ? undefined : called?.failure;
  if (!caller.run || !refusal?.detail || detail === undefined || detail === refusal.detail) return;
  step.body = JSON.stringify({ ...record, refusal: { ...refusal, detail } });
  const { failure } = caller.run.value;
  caller.run.value = { ...caller.run.value, failure: failure?.split(refusal.detail).join(detail) };
}

/** A run that its caller has cancelled repeats the caller's reason. If that is erased later, the next round copies it. */
export function copyCallersFailure({ run }: RunDraft, callers: string | undefined): void {
  if (callers !== undefined && run?.value.failure?.startsWith(CALLER_FAILED))
    run.value = { ...run.value, failure: CALLER_FAILED + callers };
}
