// A job that resolves many incidents keeps the reason that was given for it.

import type { EraserStep, Erasure, Finding } from '../erasure/eraser.ts';
import { ERASED_TEXT, rewriteRecord } from '../erasure/rewrite.ts';
import { isFirstVisit } from '../erasure/visited.ts';
import { jobKey } from '../jobs/stored.ts';
import type { Item, Ports } from '../ports/ports.ts';
import { CONFLICT, retryOnConflict } from '../store/conflicts.ts';
import { recordOf } from '../store/records.ts';
import type { BulkJob } from './stored.ts';

const PAGE = 250;

/** A job's id starts with its kind. */
const IDS = { from: 'resolve-cause-', to: 'resolve-cause.' };

export async function eraseQuotesInJobs(
  ports: Ports,
  erasure: Erasure,
  from = IDS.from,
): Promise<EraserStep<string>> {
  const quotes = await erasure.notes.quotes();
  if (!quotes) return {};
  const { items, more } = await ports.store.query(jobKey(from).pk, { ...IDS, from, limit: PAGE });
  const found: Finding[] = [];
  for (const item of items) {
    const isQuoting = (await eraseReason(ports, erasure, item, quotes.fromText)) !== 'same';
    if (isQuoting && isFirstVisit(erasure, `job ${item.sk}`)) found.push({ place: 'quotes', where: item.sk });
  }
  return { found, state: more ? `${items.at(-1)?.sk} ` : undefined };
}

/** For a job that has resolved an incident of the subject's, whose reason goes as a whole. */
export function eraseReasonOfJob(ports: Ports, erasure: Erasure, id: string): Promise<void> {
  return retryOnConflict(async () => {
    const item = await ports.store.get(jobKey(id));
    if (erasure.dryRun) isFirstVisit(erasure, `job ${id}`);
    return item && (await eraseReason(ports, erasure, item, () => ERASED_TEXT)) === 'lost'
      ? CONFLICT
      : undefined;
  });
}

async function eraseReason(
  ports: Ports,
  { dryRun }: Erasure,
  item: Item,
  erase: (reason: string) => string,
): Promise<'same' | 'erased' | 'lost'> {
  const job = (await recordOf<BulkJob>(ports, item)).value;
  const reason = job.params.reason && erase(job.params.reason);
  if (reason === job.params.reason) return 'same';
  const value = { ...job, params: { ...job.params, reason } };
  return dryRun || (await rewriteRecord(ports, item, { value })) ? 'erased' : 'lost';
}
