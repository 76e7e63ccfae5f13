// Without `eraseResult`, an erasure leaves null of a reply, which the run's functions do not expect. They could take it
// for a no or a zero, so the run is held before it reads one. See steps/placeholders.ts.

import { type Erasure, replaceRecord } from '../../../core/erasure/index.ts';
import type { Deployment } from '../../../core/runtime/index.ts';
import { CONFLICT, type LogId, recordOf, rereading, retryOnConflict } from '../../../core/store/index.ts';
import type { Collected } from '../../../model/workflows/flow.ts';
import { keyIn } from '../runs/names.ts';
import { stepRecordOf } from '../runs/run.ts';
import type { Run } from '../runs/stored.ts';
import { inboxKey, type ResultPage, runOfInboxKey } from '../runs/stored-steps.ts';
import { dataIn, type Part, type RunDraft } from './draft.ts';
import { noteChanges, withFields } from './placeholders.ts';

/** An open step has no copy of the reply yet, and will take it from this log. */
export async function noteNullReply({ runtime }: Deployment, { dryRun }: Erasure, log: LogId): Promise<void> {
  const name = runOfInboxKey(log.key);
  if (!name || dryRun) return;
  async function note(): Promise<undefined | typeof CONFLICT> {
    const item = name && (await runtime.store.get(keyIn(name, 'run')));
    if (!item) return undefined;
    const { value: run } = await recordOf<Run>(runtime, item);
    const [, number = '', index = ''] = /(\d+)-(\d+)$/.exec(log.key) ?? [];
    const open = Object.values(run.open ?? {}).find(({ record }) => record.number === Number(number))?.record;
    if (!open || open.kind === 'compensation' || inboxKey(run, open.number, Number(index)) !== log.key)
      return undefined;
    const next = withFields(run, 'step', open.number, [open.kind === 'each' ? index : '']);
    if (next === run) return undefined;
    const isStored = await replaceRecord(runtime, item, { ...next, erasures: (run.erasures ?? 0) + 1 });
    return isStored ? undefined : CONFLICT;
  }

  await retryOnConflict(() => rereading(note));
}

/** Notes the run's own copies of a step's replies. */
export function noteNullCopies(draft: RunDraft, parts: readonly Part[]): void {
  for (const part of parts) noteChanges(draft, part, nullReplies(part));
}

/** The indexes of the replies in this item that have just become null. The one reply of a `send` has the empty name. */
function nullReplies({ item, stored, value }: Part): string[] {
  const { erasedReplies, from = 0 } = (value ?? {}) as Partial<ResultPage>;
  if (!erasedReplies || value === stored) return [];
  if (item.sk.startsWith('step#') && stepRecordOf(item).kind === 'send')
    return dataIn(value) === null && dataIn(stored) !== null ? [''] : [];
  const [before = [], after = []] = [dataIn(stored), dataIn(value)].map((data) =>
    Array.isArray(data) ? data : (data as Collected<unknown>).results,
  );
  return erasedReplies
    .filter((index) => after[index - from] === null && (before[index - from] ?? null) !== null)
    .map(String);
}
