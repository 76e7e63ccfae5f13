// Whose data a run holds. With `startAgain`, the runs of one key share a partition, and may be about different people.

import { ERASED_TEXT } from '../../../core/erasure/index.ts';
import { eventsAfter } from '../../../core/log/index.ts';
import type { Workflow } from '../../../model/workflows/workflow.ts';
import { stepRecordOf } from '../runs/run.ts';
import type { EarlierRun } from '../runs/stored.ts';
import type { StepRecord, Versioned } from '../runs/stored-steps.ts';
import { partAt, partsOfKind, type RunDraft, type Visit } from './draft.ts';
import { resultPagesOf } from './pages.ts';

/** Whom a run's input is about. A called run has the owner of the run that began the calls. */
export type Owner = 'subject' | 'other' | 'nobody';

export interface OwnedRun {
  readonly afterStep: number;
  readonly owner: Owner;
}

export function ownerOf({ asCaller }: Visit, workflow: Workflow | undefined, isAbout: boolean): Owner {
  if (asCaller) return 'other';
  if (isAbout) return 'subject';
  return workflow?.start?.personal ? 'other' : 'nobody';
}

/** An earlier run keeps no input, so its start event says whose it was. */
export async function earlierOwners(
  visit: Visit,
  draft: RunDraft,
  workflow: Workflow | undefined,
): Promise<OwnedRun[]> {
  const { deployment, erasure } = visit;
  const runs = partsOfKind<EarlierRun>(draft, 'earlier').map(({ value }) => value);
  const [stream, key] = [workflow?.start?.stream, draft.run?.value.key];
  if (runs.length === 0 || stream === undefined || key === undefined) return [];
  const theirs = new Set<string | undefined>();
  for await (const { entry, envelope } of eventsAfter(deployment.runtime, { stream, key }, 0))
    if (erasure.concerns(entry)) theirs.add(envelope.id);
  return runs.map(({ afterStep, provenance }) => ({
    afterStep,
    owner: ownerOf(visit, workflow, theirs.has(provenance.causationId)),
  }));
}

/** Undefined for a step of the key's latest run. */
export function earlierRunOf(
  { run }: RunDraft,
  earlier: readonly OwnedRun[],
  { number }: StepRecord,
): OwnedRun | undefined {
  if (number > (run?.value.again?.afterStep ?? 0)) return undefined;
  return earlier.findLast(({ afterStep }) => afterStep < number);
}

/**
 * Whether a step of an earlier run may have been given the subject's data. Its functions cannot be called again without
 * that run's input, so what they made is then dropped. Call this once the steps before it are erased.
 */
export function mayHaveSeenSubject(
  { erasure }: Visit,
  draft: RunDraft,
  { afterStep, owner }: OwnedRun,
  step: StepRecord,
): boolean {
  if (owner === 'subject') return true;
  for (let number = afterStep + 1; number < step.number; number++) {
    const part = partAt<Versioned | undefined>(draft, 'step', number);
    if (!part) continue;
    const { item, value, body } = part;
    const values = [value, ...resultPagesOf(draft, number).map((page) => page.value)];
    const isErased = values.some(
      (one) => one?.erasedFor?.includes(erasure.digest) || one?.erasedReplies?.length,
    );
    if (isErased || stepRecordOf(item).kind === 'call' || JSON.stringify([value, body]).includes(ERASED_TEXT))
      return true;
  }
  return false;
}
