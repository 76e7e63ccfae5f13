// An open `each` works out its list again after an erasure, and goes on at the index where it was. If the erased data
// gives the items another order, that would send some of them twice and others never.

import { leavesOf } from '../../../core/erasure/index.ts';
import { everyStep } from '../../../model/workflows/steps.ts';
import type { OpenStep } from '../runs/stored-steps.ts';
import { listFunctionOf } from '../steps/list.ts';
import { callWith, type KnownRun } from './derived.ts';
import { hasChanged, isRunData } from './draft.ts';

/** Marks each open step whose list the erasure reorders. Call it after all changes to the run's data. */
export async function noteReorderedLists(known: KnownRun): Promise<void> {
  const { run, parts } = known.draft;
  if (!run || ![...parts.values()].some((part) => isRunData(part) && hasChanged(part))) return;
  for (const [name, step] of Object.entries(run.value.open))
    if (step.letters && (await isReordered(known, step))) {
      const marked = { ...step, letters: { ...step.letters, isReordered: true } };
      run.value = { ...run.value, open: { ...run.value.open, [name]: marked } };
    }
}

/** Whether a value has left an item that was sent and turned up in one that was not, or the other way round. */
async function isReordered(known: KnownRun, { record, letters }: OpenStep): Promise<boolean> {
  const step = everyStep(known.graph.blocks).find(({ name }) => name === record.name);
  const { posted = 0, count = 0 } = letters ?? {};
  if (step?.kind !== 'each' || posted === 0 || posted === count) return false;
  const list = listFunctionOf(known.graph, known.run, step);
  const before = await callWith(known, record, list, 'before');
  const after = await callWith(known, record, list, 'after');
  if (!Array.isArray(before) || !Array.isArray(after) || before.length !== after.length) return false;
  const moves = before.map((item, index) => {
    const [old, now] = [new Set(leavesOf(item)), new Set(leavesOf(after[index]))];
    return { left: [...old].filter((one) => !now.has(one)), came: [...now].filter((one) => !old.has(one)) };
  });
  function crosses(from: typeof moves, to: typeof moves): boolean {
    const left = new Set(from.flatMap((move) => move.left));
    return to.some(({ came }) => came.some((one) => left.has(one)));
  }

  const [sent, rest] = [moves.slice(0, posted), moves.slice(posted)];
  return crosses(sent, rest) || crosses(rest, sent);
}
