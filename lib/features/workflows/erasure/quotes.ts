// Takes the subject's values out of the texts in a run that are somebody else's: replies, refusals, answers and failures.

import { type Quotes, type QuotingReply, valuesOf } from '../../../core/erasure/index.ts';
import { findMessageType } from '../../../model/app.ts';
import type { Collected } from '../../../model/workflows/flow.ts';
import { everyStep } from '../../../model/workflows/steps.ts';
import type { Graph } from '../machine/graph.ts';
import { stepRecordOf } from '../runs/run.ts';
import { inboxKey, type StepRecord, type Versioned } from '../runs/stored-steps.ts';
import type { Task } from '../runs/stored-tasks.ts';
import { partAt, partsOfKind, type RunDraft, type Visit } from './draft.ts';
import { eraseHolds } from './holds.ts';
import { resultPagesOf } from './pages.ts';

/** Call this once the input is erased, and before anything is made again from the run's data. */
export async function eraseQuotesIn(visit: Visit, draft: RunDraft, graph: Graph | undefined): Promise<void> {
  const quotes = await visit.erasure.notes.quotes();
  const run = draft.run?.value;
  if (!quotes || !draft.run || !run || run.expired) return;
  const own = ownValuesIn(visit, draft);
  const erase = (text: string): string => quotes.fromText(text, own);
  const steps = partsOfKind<Versioned | undefined>(draft, 'step');
  for (const part of steps) {
    const record = stepRecordOf(part.item);
    const refusal = record.refusal && quotes.fromRefusal(record.refusal, own);
    if (refusal !== record.refusal) part.body = JSON.stringify({ ...record, refusal });
    if (part.value && !part.value.pages) part.value = inResult(visit, draft, quotes, record, part.value);
  }
  for (const { record } of [
    ...steps.map(({ item }) => ({ record: stepRecordOf(item) })),
    ...Object.values(run.open),
  ])
    for (const page of record.kind === 'each' ? resultPagesOf(draft, record.number) : [])
      if (page.value) page.value = inResult(visit, draft, quotes, record, page.value, page.value.from);
  for (const part of partsOfKind<Task>(draft, 'task')) {
    const { step: name, answer } = part.value;
    const step = graph && everyStep(graph.blocks).find((one) => one.name === name);
    const left = quotes.fromData(answer, step?.kind === 'ask' ? step.answer : undefined, own);
    if (left !== answer) part.value = { ...part.value, answer: left };
  }
  const { failure, trouble } = run;
  draft.run.value = {
    ...run,
    failure: failure && erase(failure),
    trouble: trouble && { ...trouble, message: erase(trouble.message) },
  };
  // Any other visit erases the holds as a whole.
  if (visit.asCaller) await eraseHolds(visit, draft, run, visit.replies !== undefined, erase);
}

/** What the run's messages have once the subject is erased from them, and what the quoting replies' commands have. */
function ownValuesIn({ erasure, replies }: Visit, draft: RunDraft): string[] {
  const waits = partsOfKind<Versioned | undefined>(draft, 'step').flatMap(({ item, value }) => {
    const { kind, type = '' } = stepRecordOf(item);
    return kind === 'wait' && value ? { type, version: 1, ...value } : [];
  });
  const taken = waits.map((message) => (erasure.erase(message) ?? message).data);
  const ofReplies = [...(replies?.values() ?? [])].flatMap((reply) => reply.own);
  return [...new Set([...valuesOf([partAt<Versioned>(draft, 'input')?.value.data, taken]), ...ofReplies])];
}

/** The result of a `send` or an `each`, or its page from an index on, as the quoting replies now are. */
function inResult<T extends Versioned>(
  { deployment, replies }: Visit,
  { name }: RunDraft,
  quotes: Quotes,
  { kind, number, type = '' }: StepRecord,
  stored: T,
  from = 0,
): T {
  if (!replies || (kind !== 'send' && kind !== 'each')) return stored;
  const declared = findMessageType(deployment.app, type);
  const schema = declared?.kind === 'command' ? declared.result : undefined;
  const replyAt = (index: number): QuotingReply | undefined => replies.get(inboxKey(name, number, index));
  function erase(result: unknown, offset: number): unknown {
    const reply = replyAt(from + offset);
    return reply ? quotes.fromData(result, schema, reply.own) : result;
  }

  if (kind === 'send') return { ...stored, data: erase(stored.data, 0) };
  if (Array.isArray(stored.data)) return { ...stored, data: stored.data.map(erase) };
  if (!stored.data) return stored;
  const { results, refusals } = stored.data as Collected<unknown>;
  const left = refusals.map((refusal) => {
    const reply = replyAt(refusal.index);
    return reply ? quotes.fromRefusal(refusal, reply.own) : refusal;
  });
  return { ...stored, data: { results: results.map(erase), refusals: left } };
}
