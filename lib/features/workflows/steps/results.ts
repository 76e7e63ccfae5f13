// Collects the results of a step. Those of a large `each` are stored page by page, and joined only for a function that reads them.
import type { Reply } from '../../../core/delivery/index.ts';
import { jsonBytes, putRecord, recordOf } from '../../../core/store/index.ts';
import type { Collected } from '../../../model/workflows/flow.ts';
import { type OpenStep, type ResultPage, resultPageKey } from '../runs/stored-steps.ts';
import { fail, type RunUpdate, readItems, stage } from '../runs/update.ts';

/** One update turns this many replies into results and compensations. */
export const PAGE = 1000;

/** A later step may read all the results of an `each` as one list, which must fit in the mediator's memory. */
const MAX_RESULT_BYTES = 20_000_000;

export function resultPageOf({ record }: OpenStep, from: number, replies: readonly Reply[]): ResultPage {
  const results = replies.map((reply) => ('result' in reply ? reply.result : undefined));
  const refusals = replies.flatMap((reply, offset) =>
    'refusal' in reply ? { index: from + offset, ...reply.refusal } : [],
  );
  return { step: record.number, from, data: { results, refusals } };
}

/** The size of the results with this page. It fails the run if they have grown too large to keep. */
export function bytesWith({ run }: RunUpdate, { record, letters }: OpenStep, { data }: ResultPage): number {
  const bytes = (letters?.paged?.bytes ?? 0) + jsonBytes(data);
  if (bytes > MAX_RESULT_BYTES)
    fail(run, `The results of step ${record.name} are past the limit of ${MAX_RESULT_BYTES} bytes`);
  return bytes;
}

export function fitsResult(bytes: number): boolean {
  return bytes <= MAX_RESULT_BYTES;
}

export async function recordResultPage(update: RunUpdate, page: ResultPage): Promise<void> {
  stage(update, await putRecord(update.runtime, resultPageKey(update.run, page.step, page.from), page));
}

/** The results of a large `each` that has ended, from its pages. */
export async function joinResults(
  update: RunUpdate,
  step: number,
  count: number,
): Promise<Collected<unknown>> {
  const keys = Array.from({ length: count }, (_, page) => resultPageKey(update.run, step, page * PAGE));
  const pages: ResultPage[] = [];
  for (const item of await readItems(update, keys))
    pages.push((await recordOf<ResultPage>(update.runtime, item)).value);
  return {
    results: pages.flatMap(({ data }) => data.results),
    refusals: pages.flatMap(({ data }) => data.refusals),
  };
}
