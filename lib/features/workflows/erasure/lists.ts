// The erased data may give the list of an `each` another order or length. An open step that went on with that list would
// send some items twice and others never, and a later step would pair its results with the wrong items.

import { jsonCopy } from '../../../core/contracts/index.ts';
import { leavesOf } from '../../../core/erasure/index.ts';
import { FORMAT } from '../../../core/store/index.ts';
import { findMessageType } from '../../../model/app.ts';
import { everyStep, type RunData, type SendStep } from '../../../model/workflows/steps.ts';
import { keyIn } from '../runs/names.ts';
import type { OpenStep, StepRecord, Unsent } from '../runs/stored-steps.ts';
import { listFunctionOf, unsentIn } from '../steps/list.ts';
import { callWith, type KnownRun } from './derived.ts';
import { hasChanged, isRunData, partAt, partsOfKind, type RunDraft, type Visit } from './draft.ts';
import { lostIn } from './lost-values.ts';
import { noteFields } from './placeholders.ts';

/** A step's list for the run's data before and after the erasure. `after` is undefined if the function throws. */
interface Lists {
  readonly step: SendStep;
  readonly before: readonly unknown[];
  readonly after?: readonly unknown[];
}

async function listsOf(known: KnownRun | undefined, record: StepRecord): Promise<Lists | undefined> {
  const step = known && everyStep(known.graph.blocks).find(({ name }) => name === record.name);
  if (!known || step?.kind !== 'each') return undefined;
  if (![...known.draft.parts.values()].some((part) => isRunData(part) && hasChanged(part))) return undefined;
  const list = (data: RunData): unknown =>
    jsonCopy(listFunctionOf(known.graph, known.run, step)(data), 'data');
  const [before, after] = [
    await callWith(known, record, list, 'before'),
    await callWith(known, record, list, 'after'),
  ];
  return Array.isArray(before)
    ? { step, before, after: Array.isArray(after) ? after : undefined }
    : undefined;
}

/** Whether the list has another length, or a value has left one item and turned up in another. */
function hasShifted(before: readonly unknown[], after: readonly unknown[]): boolean {
  if (before.length !== after.length) return true;
  const [left, came] = [new Set<unknown>(), new Set<unknown>()];
  for (const [index, item] of before.entries()) {
    const [old, now] = [marksOf(item), marksOf(after[index])];
    for (const mark of old) if (!now.has(mark)) left.add(mark);
    for (const mark of now) if (!old.has(mark)) came.add(mark);
  }
  return [...came].some((mark) => left.has(mark));
}

/** Each value by itself and with its field's name, since two items may have the same values in other fields. */
function marksOf(item: unknown): Set<unknown> {
  const fields = Object.entries(Object(item)).map((field) => JSON.stringify(field));
  return new Set([...leavesOf(item), ...fields]);
}

/** Notes that the results of an ended step no longer line up with its list. Call it once the data before it is erased. */
export async function noteShiftedResults(known: KnownRun | undefined, record: StepRecord): Promise<void> {
  const { results, previous = {} } = known?.run ?? {};
  const isRead = [results, ...Object.values(previous)].some((some) => some?.[record.name] === record.number);
  const { before, after } = (isRead && (await listsOf(known, record))) || {};
  if (known && before && after && hasShifted(before, after))
    noteFields(known.draft, 'order', record.number, ['']);
}

/** Has each open step keep the items that it set out with, if its list has shifted. Call it after all changes to the data. */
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
    const lists = await listsOf(known, open.record);
    const isShifted = lists?.after && hasShifted(lists.before, lists.after);
    if (isShifted) noteFields(draft, 'order', number, ['']);
    if (lists && (isShifted || !lists.after)) startKeeping(draft, name, open, lists);
    const part = partAt<Unsent | undefined>(draft, 'unsent', number);
    if (part?.value) part.value = erasedItems(visit, draft, open, part.value, lists?.after);
  }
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
