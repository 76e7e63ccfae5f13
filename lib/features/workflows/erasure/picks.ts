// A step may have picked one item from a list, such as its first approver. If the erased data gives it another item, the next
// step would skip somebody, and its own task would name the wrong person. See steps/pairing.ts.

import { everyStep, type RunData, type Step } from '../../../model/workflows/steps.ts';
import { taskStateOf } from '../machine/graph.ts';
import { stepRecordOf } from '../runs/run.ts';
import { evaluate } from '../steps/data.ts';
import { PICKED } from '../steps/pairing.ts';
import { callWith, type KnownRun } from './derived.ts';
import { dataIn, hasChanged, type Part, partAt } from './draft.ts';
import { wordsIn } from './lost-values.ts';
import { noteFields } from './placeholders.ts';

/** Call it once this message is erased. `number` is that of the step which waited for it, or 0 for the input. */
export async function noteOtherPicks(known: KnownRun | undefined, part: Part, number: number): Promise<void> {
  if (!known || !hasChanged(part)) return;
  const { draft, run, graph } = known;
  const old = new Set(wordsIn(listsIn(dataIn(part.stored))));
  const listed = new Set(wordsIn(listsIn(dataIn(part.value))).filter((word) => old.has(word)));
  for (const step of listed.size > 0 ? everyStep(graph.blocks) : []) {
    const ended = partAt(draft, 'step', run.results[step.name] ?? 0);
    const record = run.open[step.name]?.record ?? (ended && stepRecordOf(ended.item));
    // A loop's picks depend on its round, which has a guard of its own.
    if (!record || record.number < number || taskStateOf(graph, step.name).loop !== undefined) continue;
    const words = (data: RunData): string[] => wordsIn(madeBy(step, data));
    const before = await callWith(known, record, words, 'before');
    const after = await callWith(known, record, words, 'after');
    const had = new Set(before);
    if (before && after?.some((word) => !had.has(word) && listed.has(word) && !isCount(word)))
      return noteFields(draft, PICKED, number, ['']);
  }
}

/** A small number is more likely the new length of a list than an item's id. */
const isCount = (word: string): boolean => /^\d{1,2}$/.test(word);

function listsIn(data: unknown): unknown[] {
  if (typeof data !== 'object' || data === null) return [];
  return Array.isArray(data) ? [data] : Object.values(data).flatMap(listsIn);
}

function madeBy(step: Step, data: RunData): unknown {
  if (step.kind === 'ask') return [evaluate(step.title, data), step.data?.(data)];
  if (step.kind === 'call') return step.input(data);
  return step.kind === 'send' || step.kind === 'publish' ? step.data(data) : undefined;
}
