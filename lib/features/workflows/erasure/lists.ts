// Notices that the erased data gives a list another order or length. See steps/pairing.ts.

import { jsonCopy } from '../../../core/contracts/index.ts';
import { leavesOf } from '../../../core/erasure/index.ts';
import { everyStep, type RunData, type SendStep } from '../../../model/workflows/steps.ts';
import { taskStateOf } from '../machine/graph.ts';
import type { StepRecord } from '../runs/stored-steps.ts';
import { listFunctionOf } from '../steps/list.ts';
import { callWith, type KnownRun } from './derived.ts';
import { dataIn, hasChanged, isRunData, type Part, type RunDraft } from './draft.ts';
import { noteFields } from './placeholders.ts';

/** The list of an `each` for the run's data before and after the erasure. `after` is undefined if the function throws. */
export interface Lists {
  readonly step: SendStep;
  readonly before: readonly unknown[];
  readonly after?: readonly unknown[];
  readonly hasShifted: boolean;
}

/** Also notes if the list has shifted. Call it once the data before the step is erased. Undefined if none of that has changed. */
export async function compareLists(
  known: KnownRun | undefined,
  record: StepRecord,
): Promise<Lists | undefined> {
  const step = known && everyStep(known.graph.blocks).find(({ name }) => name === record.name);
  if (!known || step?.kind !== 'each') return undefined;
  const changed = [...known.draft.parts.values()].filter((part) => isRunData(part) && hasChanged(part));
  if (changed.length === 0) return undefined;
  const list = (data: RunData): unknown =>
    jsonCopy(listFunctionOf(known.graph, known.run, step)(data), 'data');
  const before = await callWith(known, record, list, 'before');
  const after = await callWith(known, record, list, 'after');
  if (!Array.isArray(before)) return undefined;
  if (!Array.isArray(after)) return { step, before, hasShifted: false };
  const hasShifted = before.length !== after.length || haveMoved(before, after, keptValuesOf(known.draft));
  const isNoted = hasShifted && known.isOthersToo && haveCommonValue(before, after);
  if (isNoted) noteFields(known.draft, 'order', record.number, ['']);
  if (isNoted && isInLoop(known, record.name)) noteFields(known.draft, 'order', undefined, ['']);
  return { step, before, after, hasShifted };
}

/** Whether an item has got a value that another item has lost, or that belongs to somebody who has moved up into the list. */
function haveMoved(
  before: readonly unknown[],
  after: readonly unknown[],
  kept: ReadonlySet<unknown>,
): boolean {
  const [left, came] = [new Set<unknown>(), new Set<unknown>()];
  for (const [index, item] of before.entries()) {
    const [old, now] = [marksOf(item), marksOf(after[index])];
    for (const mark of old) if (!now.has(mark)) left.add(mark);
    for (const mark of now) if (!old.has(mark)) came.add(mark);
  }
  return [...came].some((mark) => left.has(mark) || kept.has(mark));
}

/** Each value by itself and with its field's name, since two items may have the same values in other fields. */
function marksOf(item: unknown): Set<unknown> {
  const fields = Object.entries(Object(item)).map((field) => JSON.stringify(field));
  return new Set([...leavesOf(item), ...fields]);
}

/** The values that the run's data had already, and of which the erasure has not put in any more. */
function keptValuesOf({ parts }: RunDraft): Set<unknown> {
  const surplus = new Map<unknown, number>();
  for (const { stored, value } of [...parts.values()].filter(isRunData)) {
    for (const one of leavesOf(dataIn(stored))) surplus.set(one, (surplus.get(one) ?? 0) - 1);
    for (const one of leavesOf(dataIn(value))) surplus.set(one, (surplus.get(one) ?? 0) + 1);
  }
  return new Set([...surplus].flatMap(([one, more]) => (more <= 0 ? [one] : [])));
}

/** For an ended step. Only the results of the last two rounds can still be read. */
export async function noteShiftedResults(known: KnownRun | undefined, record: StepRecord): Promise<void> {
  const { results, previous = {} } = known?.run ?? {};
  if ([results, ...Object.values(previous)].some((some) => some?.[record.name] === record.number))
    await compareLists(known, record);
}

export function hasShiftedResults({ run }: RunDraft): boolean {
  return Object.keys(run?.value.placeholders ?? {}).some((sk) => sk.startsWith('order#'));
}

/** A loop that has begun may pick from a list of this message by its round. */
export function noteShortenedLists(known: KnownRun | undefined, { stored, value }: Part): void {
  if (!known || !isShortened(dataIn(stored), dataIn(value))) return;
  const { results, open } = known.run;
  if (Object.keys({ ...results, ...open }).some((name) => isInLoop(known, name)))
    noteFields(known.draft, 'order', undefined, ['']);
}

function isInLoop({ graph }: KnownRun, step: string): boolean {
  return (
    everyStep(graph.blocks).some(({ name }) => name === step) && taskStateOf(graph, step).loop !== undefined
  );
}

function isShortened(before: unknown, after: unknown): boolean {
  if (before === after || typeof before !== 'object' || typeof after !== 'object' || !before || !after)
    return false;
  if (Array.isArray(before) && Array.isArray(after) && after.length < before.length)
    return haveCommonValue(before, after);
  return Object.entries(after).some(([key, one]) => isShortened(Reflect.get(before, key), one));
}

/** If nothing is left of a list, none of its items can be taken for another. */
function haveCommonValue(before: readonly unknown[], after: readonly unknown[]): boolean {
  const old = new Set(leavesOf(before));
  return leavesOf(after).some((one) => old.has(one));
}
