// Erases the pages of a large `each`.
import type { ListPage, ResultPage, StepRecord, Versioned } from '../runs/stored-steps.ts';
import { hasChanged, type Part, partAt, partsOfKind, type RunDraft, type Visit } from './draft.ts';
import { noteNullCopies } from './null-replies.ts';
import { withoutReplies } from './replies.ts';

/** The pages that hold the results of a step, if it is a large `each`. */
export function resultPagesOf(draft: RunDraft, step: number): Part<ResultPage | undefined>[] {
  return partsOfKind<ResultPage | undefined>(draft, 'replies').filter(({ value }) => value?.step === step);
}

export async function erasePagesOf(
  visit: Visit,
  draft: RunDraft,
  record: StepRecord,
  isTheirs: boolean,
): Promise<void> {
  for (const part of resultPagesOf(draft, record.number)) {
    if (!part.value) continue;
    const page = { record, result: part.value, isTheirs, from: part.value.from };
    part.value = (await withoutReplies(visit, draft.name, page)) as ResultPage;
  }
}

/** Erases the pages of the open steps, and empties those of a step that has ended without a result. */
export async function eraseResultPages(visit: Visit, draft: RunDraft, isTheirs: boolean): Promise<void> {
  const open = Object.values(draft.run?.value.open ?? {}).map(({ record }) => record);
  for (const record of open) {
    await erasePagesOf(visit, draft, record, isTheirs);
    noteNullCopies(draft, resultPagesOf(draft, record.number));
  }
  const isRead = ({ step }: ResultPage): boolean =>
    open.some(({ number }) => number === step) ||
    partAt<Versioned | undefined>(draft, 'step', step)?.value?.pages !== undefined;
  for (const part of partsOfKind<ResultPage | undefined>(draft, 'replies'))
    if (part.value && !isRead(part.value)) part.value = undefined;
}

/**
 * A list was made from the run's data, so it goes when any of that changes. Call this after those changes. A page from
 * before the run's last erasure goes too, since that erasure may have been cut short.
 */
export function emptyListPages({ erasure }: Visit, draft: RunDraft): void {
  const isDataChanged = [...draft.parts.values()].some(hasChanged);
  const isOutdated = ({ items, type, version, erasures }: ListPage): boolean =>
    isDataChanged ||
    erasures !== draft.run?.value.erasures ||
    items.some((data) => data !== null && erasure.erase({ type, version, data }));
  const parts = partsOfKind<ListPage | undefined>(draft, 'list');
  if (parts.some(({ value }) => value && isOutdated(value))) for (const part of parts) part.value = undefined;
}
