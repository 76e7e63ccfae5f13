// An open `each` works out its list again after an erasure, and goes on at the index where it was. If the erased data
// gave the list another order or length, that would send some items twice and others never. So the erasure then stores the
// items that are left to send.

import { isDeepStrictEqual } from 'node:util';
import { jsonCopy } from '../../../core/contracts/index.ts';
import { leavesOf } from '../../../core/erasure/index.ts';
import { getOrCreate } from '../../../core/ports/index.ts';
import { FORMAT } from '../../../core/store/index.ts';
import { everyStep, type RunData } from '../../../model/workflows/steps.ts';
import { keyIn } from '../runs/names.ts';
import type { OpenStep, Unsent } from '../runs/stored-steps.ts';
import { listFunctionOf, unsentIn } from '../steps/list.ts';
import { callWith, type KnownRun } from './derived.ts';
import { dataIn, hasChanged, isRunData, type Part, partAt, partsOfKind, type RunDraft } from './draft.ts';
import { type Lists, unsentItems } from './pair-items.ts';

/** Call it after all changes to the run's data. */
export async function keepUnsentItems(draft: RunDraft, known: KnownRun | undefined): Promise<void> {
  const { run, parts } = draft;
  if (!run) return;
  const sending = Object.entries(run.value.open).filter(
    ([, { record, letters }]) => record.kind === 'each' && letters && letters.posted < letters.count,
  );
  const needed = sending.map(([, { record }]) => partAt(draft, 'unsent', record.number));
  for (const part of partsOfKind(draft, 'unsent')) if (!needed.includes(part)) part.value = undefined;
  if (![...parts.values()].some((part) => isRunData(part) && hasChanged(part))) return;
  for (const [name, open] of sending) {
    const key = keyIn(draft.name, 'unsent', open.record.number);
    const stored = partAt<Unsent>(draft, 'unsent', open.record.number)?.value;
    const value = await unsentOf(known, open, stored);
    if (!value || !open.letters) continue;
    // With this revision, the item is stored only if there is none yet.
    const created = (): Part => ({
      item: { ...key, format: FORMAT, token: '', revision: 0 },
      stored: undefined,
      value,
    });
    getOrCreate(parts, key.sk, created).value = value;
    const marked = { ...open, letters: { ...open.letters, unsent: 'changed' as const } };
    run.value = { ...run.value, open: { ...run.value.open, [name]: marked } };
  }
}

/** Undefined if the step can go on with the list that its function gives. */
async function unsentOf(
  known: KnownRun | undefined,
  { record, letters }: OpenStep,
  stored: Unsent | undefined,
): Promise<Unsent | undefined> {
  const { posted: from = 0, count = 0 } = letters ?? {};
  const step = known && everyStep(known.graph.blocks).find(({ name }) => name === record.name);
  // The stored items were made from data that is now erased, so they go even if nothing can take their place.
  const unknown = stored && { from, version: stored.version };
  if (!known || step?.kind !== 'each' || (stored && !stored.items)) return unknown;
  const list = (data: RunData): unknown =>
    jsonCopy(listFunctionOf(known.graph, known.run, step)(data), 'data');
  const before = await callWith(known, record, list, 'before');
  const after = await callWith(known, record, list, 'after');
  if (!Array.isArray(before) || !Array.isArray(after)) return unknown;
  if (!stored && before.length !== count) return undefined;
  const lists = stored
    ? withUnsentLast(before, after, unsentIn(stored, step.type, from))
    : { before, after, sent: from };
  const items = unsentItems(lists, keptValuesOf(known.draft));
  const isAsListed = !stored && after.length === count && isDeepStrictEqual(items, after.slice(from));
  return isAsListed ? undefined : { from, version: step.type.version, items };
}

/** After an earlier erasure, the items that were sent are those of the list that are not stored as unsent. */
function withUnsentLast(before: unknown[], after: unknown[], unsent: unknown[]): Lists {
  const counts = new Map<string, number>();
  function count(item: unknown, more: number): number {
    const text = JSON.stringify(item);
    const sum = (counts.get(text) ?? 0) + more;
    counts.set(text, sum);
    return sum;
  }

  for (const item of unsent) count(item, 1);
  const sent = before.filter((item) => count(item, -1) < 0);
  return { before: [...sent, ...unsent], after, sent: sent.length };
}

function keptValuesOf({ parts }: RunDraft): Set<unknown> {
  const data = [...parts.values()].filter(isRunData);
  return new Set(data.flatMap(({ value }) => leavesOf(dataIn(value))));
}
