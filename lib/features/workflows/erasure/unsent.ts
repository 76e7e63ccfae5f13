// An open `each` works out its list again after an erasure, and goes on at the index where it was. If that would send some
// items twice, leave some out or change other people's amounts, the erasure stores the items that the step set out with.

import { isDeepStrictEqual } from 'node:util';
import { subjectDigest } from '../../../core/contracts/index.ts';
import { leavesOf } from '../../../core/erasure/index.ts';
import { FORMAT } from '../../../core/store/index.ts';
import { findMessageType } from '../../../model/app.ts';
import { keyIn } from '../runs/names.ts';
import type { OpenStep, Unsent } from '../runs/stored-steps.ts';
import { unsentIn } from '../steps/list.ts';
import type { KnownRun } from './derived.ts';
import { partAt, partsOfKind, type RunDraft, type Visit } from './draft.ts';
import { compareLists, type Lists } from './lists.ts';
import { lostIn } from './lost-values.ts';
import { noteFields } from './placeholders.ts';

/** Call it after all changes to the run's data. */
export async function keepUnsentItems(
  visit: Visit,
  draft: RunDraft,
  known: KnownRun | undefined,
): Promise<void> {
  const steps = Object.entries(draft.run?.value.open ?? {}).filter(
    ([, { record }]) => record.kind === 'each',
  );
  const needed = steps.map(([, { record }]) => partAt(draft, 'unsent', record.number));
  for (const part of partsOfKind(draft, 'unsent')) if (!needed.includes(part)) part.value = undefined;
  for (const [name, open] of steps) {
    const { number } = open.record;
    const lists = await compareLists(known, open.record);
    const mayBeOthers = known?.isOthersToo || lists?.step.type.personal;
    if (lists && (lists.hasShifted || !lists.after || (mayBeOthers && changesAmounts(visit, lists))))
      startKeeping(draft, name, open, lists);
    const part = partAt<Unsent | undefined>(draft, 'unsent', number);
    if (part?.value) part.value = erasedItems(visit, draft, open, part.value, lists?.after);
  }
}

/** Whether an item that does not name the subject would get other numbers or flags, such as another share of a total. */
function changesAmounts({ erasure }: Visit, { step, before, after = [] }: Lists): boolean {
  const { type, version } = step.type;
  const textsOf = (item: unknown): unknown[] => leavesOf(item).filter((one) => typeof one === 'string');
  return before.some(
    (data, index) =>
      !isDeepStrictEqual(data, after[index]) &&
      isDeepStrictEqual(textsOf(data), textsOf(after[index])) &&
      !erasure.concerns({ type, version, data }) &&
      !leavesOf(data).some((one) => subjectDigest(String(one)) === erasure.digest),
  );
}

function startKeeping(draft: RunDraft, name: string, open: OpenStep, { step, before }: Lists): void {
  const { run, parts } = draft;
  const { record, letters } = open;
  const key = keyIn(draft.name, 'unsent', record.number);
  // A list of another length than the step's was changed by a deploy, which the step reports itself.
  if (!run || parts.has(key.sk) || letters?.count !== before.length || letters.posted === letters.count)
    return;
  const { type, version } = step.type;
  const value: Unsent = { from: letters.posted, type, version, items: before.slice(letters.posted) };
  // With this revision, the item is stored only if there is none yet.
  parts.set(key.sk, { item: { ...key, format: FORMAT, token: '', revision: 0 }, stored: undefined, value });
  run.value = {
    ...run.value,
    open: { ...run.value.open, [name]: { record, letters: { ...letters, hasUnsent: true } } },
  };
}

/** An item about the subject is erased like a command that waits. Any other loses what the run's data has lost. */
function erasedItems(visit: Visit, draft: RunDraft, open: OpenStep, unsent: Unsent, kept: unknown): Unsent {
  const declared = findMessageType(visit.deployment.app, unsent.type);
  if (!declared || !open.letters) return unsent;
  const { type, version, schema } = declared;
  const { posted } = open.letters;
  const lost = lostIn(visit, draft, [draft], kept);
  const stored = unsentIn(unsent, declared, unsent.from);
  const items = stored.map((data, offset) => {
    const message = { type, version, data };
    if (visit.erasure.concerns(message)) return (visit.erasure.erase(message) ?? message).data;
    const left = lost ? lost.from(data, schema) : data;
    if (left !== data && unsent.from + offset >= posted)
      noteFields(draft, 'unsent', open.record.number, ['']);
    return left;
  });
  return items.every((data, offset) => data === stored[offset]) ? unsent : { ...unsent, version, items };
}
