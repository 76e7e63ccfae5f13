import pMap from 'p-map';
import { address } from '../../core/contracts/index.ts';
import { DISCARDED, loadCursor, type Reply, readCorrections } from '../../core/delivery/index.ts';
import {
  type Commit,
  contentOf,
  inboxLog,
  isFinished,
  type OutboxMessage,
  postToInbox,
  readHead,
  wakeForSend,
} from '../../core/log/index.ts';
import { type SubscriberPlan, subscriberOf } from '../../core/runtime/index.ts';
import type { MessageType } from '../../model/messages.ts';
import { listenerOf } from './mediator.ts';
import { wakeRun } from './messages.ts';
import type { Letters, OpenStep, Versioned } from './run.ts';
import { stage, type Turn } from './turn.ts';

/** A letter may keep 100 KB in its item. */
const LETTERS_PER_TURN = 20;
export const READS_AT_ONCE = 20;

/** A command carries the workflow's word on who hears its events, so a later deploy does not change its meaning. */
export function addressed(turn: Turn, type: MessageType, data: unknown, key = turn.run.key): OutboxMessage {
  const { runtime, run, now } = turn;
  const audience = type.kind === 'command' && { quiet: true, heardBy: exceptionsOf(turn) };
  const provenance = { ...run.provenance, source: run.mediator, ...audience };
  const origin = { provenance, defaultKey: key, path: `${type.type}.` };
  return address({ wiring: runtime.wiring, now }, type, { data }, origin);
}

/** The part of the workflow's `heardBy` that differs from the subscribers' `hearsQuiet`. The rest need not be stored. */
function exceptionsOf({ runtime: { wiring }, workflow, run }: Turn): OutboxMessage['heardBy'] {
  if (!run.followsHeardBy) return undefined;
  const exceptions = Object.entries(workflow.heardBy ?? {}).flatMap(([id, hears]) => {
    const subscriber = subscriberOf(wiring, listenerOf(id)) ?? subscriberOf(wiring, id);
    return subscriber && subscriber.hearsQuiet !== hears ? [[subscriber.id, hears]] : [];
  });
  return exceptions.length > 0 ? Object.fromEntries(exceptions) : undefined;
}

export function letterKey({ run }: Pick<Turn, 'run'>, step: number, index = 0): string {
  return `${run.workflow}-${run.id}-${step}-${index}`;
}

/** Posts a letter whose reply wakes the run. */
export async function post(turn: Turn, key: string, send: OutboxMessage): Promise<void> {
  const replyTo = wakeRun(turn.run, key);
  stage(turn, await postToInbox(turn.runtime, key, { ...send, awaited: true, replyTo }));
  turn.shortcuts.push(wakeForSend(inboxLog(send.to, key), send));
}

export async function replyTo({ runtime }: Turn, to: string, key: string): Promise<Reply | undefined> {
  const subscriber = subscriberOf(runtime.wiring, to) as SubscriberPlan;
  const { progress, value } = await loadCursor(runtime, subscriber, { subscriber: to, ...inboxLog(to, key) });
  // An event is appended without a reply.
  return isFinished(progress) ? ((value as Reply | undefined) ?? { result: null }) : undefined;
}

/** Posts a step's letters, a batch in each turn, and returns their replies once all have come. */
export async function exchange(
  turn: Turn,
  step: OpenStep,
  sendsOf: () => Promise<readonly OutboxMessage[]>,
): Promise<Reply[] | undefined> {
  const keyOf = (index: number): string => letterKey(turn, step.record.number, index);
  if (!step.letters || step.letters.posted < step.letters.count) {
    const sends = await sendsOf();
    step.letters ??= { to: sends[0]?.to ?? '', count: 0, posted: 0, answered: 0 };
    const { letters } = step;
    const batch = sends.slice(letters.posted, letters.posted + LETTERS_PER_TURN);
    for (const send of batch) await post(turn, keyOf(letters.posted++), send);
    if (sends.length < letters.count) letters.cut = true;
    letters.count = Math.max(sends.length, letters.posted);
    if (letters.posted < letters.count)
      turn.wakeups.push(wakeRun(turn.run, `before-${keyOf(letters.posted)}`));
    if (batch.length > 0) return undefined;
  }
  const { letters } = step;
  const seen = new Map<number, Reply>();
  for (; letters.answered < letters.count; letters.answered++) {
    const reply = await replyTo(turn, letters.to, keyOf(letters.answered));
    if (!reply) return undefined;
    seen.set(letters.answered, reply);
  }
  return pMap(
    Array(letters.count).keys(),
    async (index) => seen.get(index) ?? ((await replyTo(turn, letters.to, keyOf(index))) as Reply),
    { concurrency: READS_AT_ONCE },
  );
}

/** Whether a person discarded one of a step's letters, which got this reply. */
export async function wasDiscarded(
  turn: Turn,
  step: OpenStep,
  index: number,
  reply: Reply,
): Promise<boolean> {
  if (!('refusal' in reply) || reply.refusal.code !== DISCARDED) return false;
  const { to } = step.letters as Letters;
  const log = inboxLog(to, letterKey(turn, step.record.number, index));
  const correction = (await readCorrections(turn.runtime, { subscriber: to, ...log }, 1)).at(-1);
  return correction !== undefined && !correction.replacement;
}

/** What the handler was given for each of a step's letters: a correction, if there was one. */
export function carriedOut(turn: Turn, step: OpenStep, indexes: readonly number[]): Promise<Versioned[]> {
  const { runtime } = turn;
  const { to } = step.letters as Letters;
  return pMap(
    indexes,
    async (index) => {
      const log = inboxLog(to, letterKey(turn, step.record.number, index));
      const correction = (await readCorrections(runtime, { subscriber: to, ...log }, 1)).at(-1);
      if (correction?.replacement) return correction.replacement;
      return (await contentOf(runtime, (await readHead(runtime, log)) as Commit)).sends[0] as OutboxMessage;
    },
    { concurrency: READS_AT_ONCE },
  );
}
