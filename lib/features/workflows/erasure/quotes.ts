// Takes the subject's values out of the texts in a run that are somebody else's: replies, answers, compensations and failures.

import type { Reply } from '../../../core/delivery/index.ts';
import { valuesOf } from '../../../core/erasure/index.ts';
import { distinct } from '../../../core/ports/index.ts';
import { findMessageType } from '../../../model/app.ts';
import type { Schema } from '../../../model/schema.ts';
import type { Collected } from '../../../model/workflows/flow.ts';
import { everyStep } from '../../../model/workflows/steps.ts';
import type { Graph } from '../machine/graph.ts';
import { stepRecordOf } from '../runs/run.ts';
import { inboxKey, type StepRecord, type Undo, type Versioned } from '../runs/stored-steps.ts';
import type { Task } from '../runs/stored-tasks.ts';
import { partAt, partsOfKind, type RunDraft, type Visit } from './draft.ts';
import { eraseHolds } from './holds.ts';
import { resultPagesOf } from './pages.ts';

/** Takes the quotes out of data. `without` is what the same function gives for the run's erased data. */
export type WithoutQuotes = (data: unknown, schema?: Schema, without?: unknown) => unknown;

/** Call this once the input is erased, and before anything is made again from the run's data. */
export async function eraseQuotesIn(
  visit: Visit,
  draft: RunDraft,
  graph: Graph | undefined,
): Promise<WithoutQuotes> {
  const quotes = await visit.erasure.notes.quotes();
  const run = draft.run?.value;
  if (!quotes || !draft.run || !run || run.expired) return (data) => data;
  const own = ownValuesIn(visit, draft);
  // A run that only replies have led to can have no other values than those that their handlers were given.
  const given = visit.replies ? distinct([...visit.replies.values()].map((one) => one.quotes)) : [quotes];
  const erase = (text: string): string => given.reduce((left, one) => one.fromText(left, own), text);
  const eraseData: WithoutQuotes = (data, schema, without) =>
    given.reduce((left, one) => one.fromData(left, schema, own, without), data);
  const steps = partsOfKind<Versioned | undefined>(draft, 'step');
  for (const part of steps) {
    const record = stepRecordOf(part.item);
    const reply = visit.replies?.get(inboxKey(draft.name, record.number))?.reply;
    const refusal =
      record.kind === 'send' && reply && 'refusal' in reply
        ? reply.refusal
        : record.refusal && given.reduce((left, one) => one.fromRefusal(left, own), record.refusal);
    if (refusal?.detail !== record.refusal?.detail) part.body = JSON.stringify({ ...record, refusal });
    if (part.value && !part.value.pages) part.value = inResult(visit, draft, record, part.value);
  }
  for (const { record } of [
    ...steps.map(({ item }) => ({ record: stepRecordOf(item) })),
    ...Object.values(run.open),
  ])
    for (const page of record.kind === 'each' ? resultPagesOf(draft, record.number) : [])
      if (page.value) page.value = inResult(visit, draft, record, page.value, page.value.from);
  for (const part of partsOfKind<Task>(draft, 'task')) {
    const { step: name, answer } = part.value;
    const step = graph && everyStep(graph.blocks).find((one) => one.name === name);
    const left = eraseData(answer, step?.kind === 'ask' ? step.answer : undefined);
    if (left !== answer) part.value = { ...part.value, answer: left };
  }
  for (const part of visit.replies ? partsOfKind<Undo>(draft, 'undo') : []) {
    const sends = part.value.sends?.map((send) => ({
      ...send,
      data: eraseData(send.data, findMessageType(visit.deployment.app, send.type)?.schema),
    }));
    part.value = { ...part.value, sends };
  }
  const { failure, trouble } = run;
  draft.run.value = {
    ...run,
    failure: failure && erase(failure),
    trouble: trouble && { ...trouble, message: erase(trouble.message) },
  };
  // Any other visit erases the holds as a whole.
  if (visit.asCaller) await eraseHolds(visit, run, erase);
  return eraseData;
}

/** The values that are other people's: those left in the run's erased messages, and the `own` of the quoting replies. */
function ownValuesIn({ erasure, replies }: Visit, draft: RunDraft): string[] {
  const waits = partsOfKind<Versioned | undefined>(draft, 'step').flatMap(({ item, value }) => {
    const { kind, type = '' } = stepRecordOf(item);
    return kind === 'wait' && value ? { type, version: 1, ...value } : [];
  });
  const taken = waits.map((message) => (erasure.erase(message) ?? message).data);
  const ofReplies = [...(replies?.values() ?? [])].flatMap((reply) => reply.own);
  return [...new Set([...valuesOf([partAt<Versioned>(draft, 'input')?.value.data, taken]), ...ofReplies])];
}

/** Gives the result of a `send` or an `each` the erased replies. For a page of results, `from` is the index of its first. */
function inResult<T extends Versioned>(
  { replies }: Visit,
  { name }: RunDraft,
  { kind, number }: StepRecord,
  stored: T,
  from = 0,
): T {
  if (!replies || (kind !== 'send' && kind !== 'each')) return stored;
  const replyAt = (index: number): Reply | undefined => replies.get(inboxKey(name, number, index))?.reply;
  function erase(result: unknown, offset: number): unknown {
    const reply = replyAt(from + offset);
    return reply && 'result' in reply ? reply.result : result;
  }

  if (kind === 'send') return { ...stored, data: erase(stored.data, 0) };
  if (Array.isArray(stored.data)) return { ...stored, data: stored.data.map(erase) };
  if (!stored.data) return stored;
  const { results, refusals } = stored.data as Collected<unknown>;
  const left = refusals.map((refusal) => {
    const reply = replyAt(refusal.index);
    return reply && 'refusal' in reply ? { ...refusal, ...reply.refusal } : refusal;
  });
  return { ...stored, data: { results: results.map(erase), refusals: left } };
}
