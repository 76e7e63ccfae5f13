// Whose data a run holds. With `startAgain`, the runs of one key share a partition, and may be about different people.

import { isDeepStrictEqual } from 'node:util';
import { erasedMessage, subjectDigest, subjectsOf } from '../../../core/contracts/index.ts';
import { ERASED_TEXT, isPlaceholder, leavesOf } from '../../../core/erasure/index.ts';
import { findMessageType } from '../../../model/app.ts';
import type { MessageType } from '../../../model/messages.ts';
import type { Workflow } from '../../../model/workflows/workflow.ts';
import { stepRecordOf } from '../runs/run.ts';
import type { EarlierRun } from '../runs/stored.ts';
import type { StepRecord, Versioned } from '../runs/stored-steps.ts';
import { hasChanged, partAt, partsOfKind, type RunDraft, type Visit } from './draft.ts';
import { resultPagesOf } from './pages.ts';
import { readStarts } from './starts.ts';

/** Whom a run's input is about. A called run has the owner of the run that began the calls. */
export type Owner = 'subject' | 'other' | 'nobody';

export interface OwnedRun {
  readonly afterStep: number;
  readonly owner: Owner;
}

/** `start` is the type of the event that started the run. */
export function ownerOf({ asCaller }: Visit, start: MessageType | undefined, isAbout: boolean): Owner {
  if (asCaller) return 'other';
  if (isAbout) return 'subject';
  return start?.personal ? 'other' : 'nobody';
}

/** Each try erases the whole input, which may name thousands of people. */
const MOST_TRIED = 20;

/** Whether the erased input still names several people, or has another's data. Of one person's id and address, only the id is left. */
export function isAboutSeveral(
  { erasure }: Visit,
  start: MessageType | undefined,
  input: Versioned | undefined,
): boolean {
  if (!start?.personal || !input) return false;
  const stored = { version: 1, ...input, type: start.type };
  if (listsBesideOthers(input.data, erasure.digest)) return true;
  const left = erasure.erase(stored) ?? stored;
  const [named, kept] = [
    new Set(subjectsOf(start, start.personal, stored)),
    subjectsOf(start, start.personal, left),
  ];
  if (kept.filter((one) => named.has(one) && !isPlaceholder(one)).length > 1) return true;
  const others = kept
    .map(subjectDigest)
    .filter((digest) => digest !== erasure.digest && !left.erasedFor?.includes(digest));
  return others.slice(0, MOST_TRIED).some((digest) => {
    const { data } = erasedMessage(start, left, { digest }) ?? left;
    return !isDeepStrictEqual(data, left.data);
  });
}

/** Whether the subject is in a list that has others too, like a host among the guests. */
function listsBesideOthers(data: unknown, digest: string): boolean {
  if (typeof data !== 'object' || data === null) return false;
  const isSubjects = (item: unknown): boolean =>
    leavesOf(item).some((one) => subjectDigest(String(one)) === digest);
  // A list of plain values may be the subject's own names, such as their addresses.
  const items = Array.isArray(data) ? data.filter((item) => typeof item === 'object').map(isSubjects) : [];
  if (items.includes(true) && items.includes(false)) return true;
  return Object.values(data).some((one) => listsBesideOthers(one, digest));
}

/** The type of the event that started the key's latest run, and whose its earlier runs were. */
export async function originsOf(
  visit: Visit,
  draft: RunDraft,
  workflow: Workflow | undefined,
): Promise<{ start?: MessageType; earlier: OwnedRun[] }> {
  const { runtime, app } = visit.deployment;
  const run = draft.run?.value;
  if (!run) return { start: workflow?.start, earlier: [] };
  const runs = partsOfKind<EarlierRun>(draft, 'earlier').map(({ value }) => value);
  const starts = await readStarts(runtime, run, runs, workflow?.start?.stream);
  function startOf({ provenance }: Pick<EarlierRun, 'provenance'>): MessageType | undefined {
    const event = starts.get(provenance.causationId);
    return event ? findMessageType(app, event.type) : workflow?.start;
  }

  // An earlier run keeps no input, so its start event says whose it was.
  const earlier = runs.map((one): OwnedRun => {
    const event = starts.get(one.provenance.causationId);
    const isAbout = event !== undefined && visit.erasure.concerns(event);
    return { afterStep: one.afterStep, owner: ownerOf(visit, startOf(one), isAbout) };
  });
  return { start: startOf(run), earlier };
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
    if (
      isErased ||
      hasChanged(part) ||
      stepRecordOf(item).kind === 'call' ||
      JSON.stringify([value, body]).includes(ERASED_TEXT)
    )
      return true;
  }
  return false;
}
