import { LRUCache } from 'lru-cache';
import pMap from 'p-map';
import type { Reply } from '../../../core/delivery/index.ts';
import type { OutboxMessage } from '../../../core/log/index.ts';
import { getOrCreate } from '../../../core/ports/index.ts';
import type { Runtime } from '../../../core/runtime/index.ts';
import type { RunData, SendStep } from '../../../model/workflows/steps.ts';
import { type Graph, taskStateOf } from '../machine/graph.ts';
import { wakeRun } from '../runs/messages.ts';
import type { OpenStep } from '../runs/stored-steps.ts';
import type { RunUpdate, StepOutcome } from '../runs/update.ts';
import { recordSends, recordUndoPage } from './compensate.ts';
import { dataOf, isWhole, nameInProcess, readRunData, replyOf, resultProperty } from './data.ts';
import { exchange, progressOf, repliesOf } from './exchange.ts';
import { messageAsHandled, outboxMessageFor, READS_AT_ONCE, wasDiscarded } from './inbox.ts';
import { keyOf, messagesOf } from './list.ts';
import { notingPlaceholders } from './placeholders.ts';
import { bytesWith, fitsResult, PAGE, recordResultPage, resultPageOf } from './results.ts';

/** A process keeps the data of a few runs whose large `each` has a compensation, so that it is not read for every page. */
const KEPT_DATA = { max: 4 };

const dataInProcess = new WeakMap<Runtime, LRUCache<string, RunData>>();

/**
 * Sends a step's messages, and returns its outcome once all are answered. It waits for the replies even if the run has
 * failed, because they say what there is to compensate.
 */
export async function pollSend(
  update: RunUpdate,
  graph: Graph,
  step: SendStep,
  open: OpenStep,
): Promise<StepOutcome | undefined> {
  const { run } = update;
  const messages = await messagesOf(update, graph, step, open);
  const progress = progressOf(open);
  const isRefused = (): boolean => progress.refused !== undefined && !progress.collects;
  const isAnswered = await exchange(update, open, messages, () => run.failure !== undefined || isRefused());
  const { replies: from = 0, carriedOut: before = 0, undoPages = 0 } = progress.paged ?? {};
  const to = Math.min(from + PAGE, progress.count);
  const isLast = to === progress.count;
  if (isLast ? !isAnswered : progress.answered < to) return undefined;

  const replies = await repliesOf(update, open, from, to);
  const carriedOut = before + replies.filter((reply) => 'result' in reply).length;
  const sends = await compensationsOf(update, graph, step, open, { from, replies });
  const page = resultPageOf(open, from, replies);
  // The results of a single page have no limit beside that of each reply.
  const bytes = progress.count > PAGE ? bytesWith(update, open, page) : 0;
  if (!isLast) {
    if (sends.length > 0) await recordUndoPage(update, open, undoPages + 1, sends);
    if (fitsResult(bytes)) await recordResultPage(update, page);
    progress.paged = { replies: to, carriedOut, undoPages: undoPages + Math.sign(sends.length), bytes };
    update.wakeups.push(wakeRun(run, `page-${open.record.number}-${to}`));
    return undefined;
  }
  dataInProcess.get(update.runtime)?.delete(nameInProcess(update, open));
  await recordSends(update, open, sends, undoPages);
  const counted = step.kind === 'each' ? { carriedOut } : {};
  // A step that 0.1.0 began has not noted its refusals, and has only one page.
  const index = progress.refused ?? replies.findIndex((reply) => 'refusal' in reply);
  const [refused] = index < 0 || progress.collects ? [] : await repliesOf(update, open, index, index + 1);
  if (refused && 'refusal' in refused) {
    const discarded = await wasDiscarded(update, open, index, refused);
    return { status: 'refused', refusal: refused.refusal, discarded, ...counted };
  }
  if (progress.cut || !fitsResult(bytes)) return { status: 'cancelled', ...counted };
  if (from > 0) {
    await recordResultPage(update, page);
    return { status: 'succeeded', result: { data: null, pages: from / PAGE + 1 }, ...counted };
  }
  const { results } = page.data;
  const data = progress.collects ? page.data : step.kind === 'each' ? results : results[0];
  return { status: 'succeeded', result: { data }, ...counted };
}

/** The commands that undo those of a page that were carried out. */
async function compensationsOf(
  update: RunUpdate,
  graph: Graph,
  step: SendStep,
  open: OpenStep,
  { from, replies }: { from: number; replies: readonly Reply[] },
): Promise<OutboxMessage[]> {
  if (!step.compensate) return [];
  const { command, data } = step.compensate;
  const carriedOut = replies.flatMap((reply, offset) =>
    'result' in reply ? { index: from + offset, result: reply.result } : [],
  );
  if (carriedOut.length === 0) return [];
  const run = await dataForPage(update, graph, open);
  const handled = await pMap(
    carriedOut,
    async ({ index, result }) => ({ message: await messageAsHandled(update, open, index), result }),
    { concurrency: READS_AT_ONCE },
  );
  function compensationOf({ message, result }: (typeof handled)[number]): OutboxMessage {
    const property = resultProperty(update, step.name, open.record.number, {
      value: replyOf(step.type, result),
      stored: result,
    });
    const done = { sent: dataOf(step.type, message), result: undefined };
    const undo = data(Object.defineProperty(done, 'result', property), run);
    return outboxMessageFor(update, command, undo, keyOf(step, run));
  }

  return notingPlaceholders(update, open, () => handled.map(compensationOf));
}

async function dataForPage(update: RunUpdate, graph: Graph, open: OpenStep): Promise<RunData> {
  const { loop } = taskStateOf(graph, open.record.name);
  if (progressOf(open).count <= PAGE) return readRunData(update, graph, loop);
  const kept = getOrCreate(dataInProcess, update.runtime, () => new LRUCache(KEPT_DATA));
  const name = nameInProcess(update, open);
  // Only whole data can be kept, so once a large result is needed, all are read.
  const reader = update.needed?.size ? { ...update, needed: undefined } : update;
  const data = kept.get(name) ?? (await readRunData(reader, graph, loop));
  if (isWhole(data)) kept.set(name, data);
  return data;
}
