import pMap from 'p-map';
import { ERASED_TEXT } from '../../../core/erasure/index.ts';
import { contentOf, inboxLog, readHead } from '../../../core/log/index.ts';
import { findMessageType } from '../../../model/app.ts';
import type { Collected } from '../../../model/workflows/flow.ts';
import type { RunName } from '../runs/names.ts';
import { inboxKey, type StepRecord, type Versioned } from '../runs/stored-steps.ts';
import { READS_AT_ONCE } from '../steps/inbox.ts';
import type { Visit } from './draft.ts';

/** The index of the step's message that led the erasure to this run, if one did. */
export function sentIndex({ sent }: Visit, run: RunName, { number }: StepRecord): number | undefined {
  const prefix = inboxKey(run, number).slice(0, -1);
  return sent?.startsWith(prefix) ? Number(sent.slice(prefix.length)) : undefined;
}

/** The result of a `send` or an `each`, or its page from an index on, without what the subject's replies said. */
export async function withoutReplies(
  visit: Visit,
  run: RunName,
  {
    record,
    result,
    isTheirs,
    from = 0,
  }: { record: StepRecord; result: Versioned; isTheirs: boolean; from?: number },
): Promise<Versioned> {
  const { deployment, erasure } = visit;
  const { runtime, app } = deployment;
  const type = findMessageType(app, record.type ?? '');
  const handler = runtime.wiring.commands[record.type ?? '']?.handler;
  if (!type?.personal) return result;
  const { data, erasedReplies = [] } = result;
  const isCollected = record.kind === 'each' && !Array.isArray(data);
  const { results, refusals } = isCollected
    ? (data as Collected<unknown>)
    : { results: record.kind === 'each' ? (data as unknown[]) : [data], refusals: [] };

  /** A command that has expired or has lost its handler cannot say whose it was, so it counts as that of the run's subject. */
  async function isOfSubject(index: number): Promise<boolean> {
    const head = await readHead(runtime, inboxLog(handler ?? '', inboxKey(run, record.number, index)));
    const [command] = head ? (await contentOf(runtime, head)).sends : [];
    return !command || erasure.concerns(command);
  }

  // A run that is not the subject's own may have sent a command for each of 100,000 people, so those are not read.
  const indexes = results.map((_, offset) => from + offset);
  const [done, refused] = [new Set(erasedReplies), new Set(refusals.map(({ index }) => index))];
  const mayBeDue = (index: number): boolean =>
    !done.has(index) && (refused.has(index) || (results[index - from] ?? null) !== null);
  const own = isTheirs
    ? await pMap(indexes, (index) => mayBeDue(index) && isOfSubject(index), { concurrency: READS_AT_ONCE })
    : [];
  const sent = sentIndex(visit, run, record);
  const isDue = (index: number): boolean => (own[index - from] || index === sent) && !done.has(index);
  const erase = (one: unknown): unknown =>
    one === null || one === undefined ? one : (type.personal?.eraseResult?.(structuredClone(one)) ?? null);
  const erased = {
    results: results.map((one, offset) => (isDue(from + offset) ? erase(one) : one)),
    refusals: refusals.map((one) =>
      isDue(one.index) ? { index: one.index, code: one.code, detail: ERASED_TEXT } : one,
    ),
  };
  if (JSON.stringify(erased) === JSON.stringify({ results, refusals })) return result;
  return {
    ...result,
    data: isCollected ? erased : record.kind === 'each' ? erased.results : erased.results[0],
    erasedReplies: [...erasedReplies, ...indexes.filter(isDue)],
  };
}
