// A step may have picked one item from a list, such as its first approver. If the erased data gives it another item, the next
// step would skip somebody, and its own task would name the wrong person. See steps/pairing.ts.

import { isRecord } from '../../../core/contracts/index.ts';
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
  const listed = listedWords(dataIn(part.stored), dataIn(part.value));
  for (const step of listed.size > 0 ? everyStep(graph.blocks) : []) {
    const ended = partAt(draft, 'step', run.results[step.name] ?? 0);
    const record = run.open[step.name]?.record ?? (ended && stepRecordOf(ended.item));
    // A loop's picks depend on its round, which has a guard of its own.
    if (!record || record.number < number || taskStateOf(graph, step.name).loop !== undefined) continue;
    const fields = (data: RunData): Map<string, string[]> => new Map(wordsByField(madeBy(step, data), ''));
    const before = await callWith(known, record, fields, 'before');
    const after = await callWith(known, record, fields, 'after');
    function hasOtherItem([path, words]: readonly [string, readonly string[]]): boolean {
      const had = new Set(before?.get(path));
      return words.some((word) => !had.has(word) && listed.has(word));
    }

    if (before && after && [...after].some(hasOtherItem)) return noteFields(draft, PICKED, number, ['']);
  }
}

/** The words of the lists that the erasure has changed, apart from any that it has put in itself. */
function listedWords(before: unknown, after: unknown): Set<string> {
  const old = new Set(listsIn(before).map((list) => JSON.stringify(list)));
  const words = new Set(wordsIn(listsIn(after).filter((list) => !old.has(JSON.stringify(list)))));
  const surplus = new Map<string, number>();
  for (const word of wordsIn(before)) surplus.set(word, (surplus.get(word) ?? 0) - 1);
  for (const word of wordsIn(after)) surplus.set(word, (surplus.get(word) ?? 0) + 1);
  for (const [word, more] of surplus) if (more > 0) words.delete(word);
  // A function may only count the items.
  for (const { length } of listsIn(after)) words.delete(String(length));
  return words;
}

/** A list counts as one field, in which items may move. */
function wordsByField(data: unknown, path: string): [string, string[]][] {
  if (!isRecord(data)) return [[path, wordsIn(data)]];
  return Object.entries(data).flatMap(([name, one]) => wordsByField(one, `${path}.${name}`));
}

function listsIn(data: unknown): unknown[][] {
  if (typeof data !== 'object' || data === null) return [];
  return Array.isArray(data) ? [data] : Object.values(data).flatMap(listsIn);
}

function madeBy(step: Step, data: RunData): unknown {
  if (step.kind === 'ask') return { title: evaluate(step.title, data), data: step.data?.(data) };
  if (step.kind === 'call') return step.input(data);
  return step.kind === 'send' || step.kind === 'each' || step.kind === 'publish'
    ? step.data(data)
    : undefined;
}
