import pMap from 'p-map';
import { address } from '../../../core/contracts/index.ts';
import { DISCARDED, loadCursor, type Reply, readCorrections } from '../../../core/delivery/index.ts';
import {
  type Commit,
  contentOf,
  inboxLog,
  isFinished,
  type OutboxMessage,
  postToInbox,
  readHead,
  wakeForSend,
} from '../../../core/log/index.ts';
import { type SubscriberPlan, subscriberOf } from '../../../core/runtime/index.ts';
import type { MessageType } from '../../../model/messages.ts';
import { wakeRun } from '../runs/messages.ts';
import { inboxKey, listenerOf, type OpenStep, type SendProgress, type Versioned } from '../runs/stored.ts';
import { type RunUpdate, stage } from '../runs/update.ts';

/** A letter may keep 100 KB in its item. */
const SENDS_PER_UPDATE = 20;
export const READS_AT_ONCE = 20;

/** A command carries the workflow's word on who hears its events, so a later deploy does not change its meaning. */
export function outboxMessageFor(
  update: RunUpdate,
  type: MessageType,
  data: unknown,
  key = update.run.key,
): OutboxMessage {
  const { runtime, run, now } = update;
  const audience = type.kind === 'command' && { quiet: true, heardBy: exceptionsOf(update) };
  const provenance = { ...run.provenance, source: run.mediator, ...audience };
  const origin = { provenance, defaultKey: key, path: `${type.type}.` };
  return address({ wiring: runtime.wiring, now }, type, { data }, origin);
}

/** The part of the workflow's `heardBy` that differs from the subscribers' `hearsQuiet`. The rest need not be stored. */
function exceptionsOf({ runtime: { wiring }, workflow, run }: RunUpdate): OutboxMessage['heardBy'] {
  if (!run.followsHeardBy) return undefined;
  const exceptions = Object.entries(workflow.heardBy ?? {}).flatMap(([id, hears]) => {
    const subscriber = subscriberOf(wiring, listenerOf(id)) ?? subscriberOf(wiring, id);
    return subscriber && subscriber.hearsQuiet !== hears ? [[subscriber.id, hears]] : [];
  });
  return exceptions.length > 0 ? Object.fromEntries(exceptions) : undefined;
}

/** Posts a letter whose reply wakes the run. */
export async function post(update: RunUpdate, key: string, send: OutboxMessage): Promise<void> {
  const replyTo = wakeRun(update.run, key);
  stage(update, await postToInbox(update.runtime, key, { ...send, awaited: true, replyTo }));
  update.shortcuts.push(wakeForSend(inboxLog(send.to, key), send));
}

export async function readReply({ runtime }: RunUpdate, to: string, key: string): Promise<Reply | undefined> {
  const subscriber = subscriberOf(runtime.wiring, to) as SubscriberPlan;
  const { progress, value } = await loadCursor(runtime, subscriber, { subscriber: to, ...inboxLog(to, key) });
  // An event is appended without a reply.
  return isFinished(progress) ? ((value as Reply | undefined) ?? { result: null }) : undefined;
}

/** Posts a step's letters, a batch in each turn, and returns their replies once all have come. */
export async function sendAndAwaitReplies(
  update: RunUpdate,
  step: OpenStep,
  sendsOf: () => Promise<readonly OutboxMessage[]>,
): Promise<Reply[] | undefined> {
  const keyOf = (index: number): string => inboxKey(update.run, step.record.number, index);
  if (!step.letters || step.letters.posted < step.letters.count) {
    const sends = await sendsOf();
    step.letters ??= { to: sends[0]?.to ?? '', count: 0, posted: 0, answered: 0 };
    const { letters } = step;
    const batch = sends.slice(letters.posted, letters.posted + SENDS_PER_UPDATE);
    for (const send of batch) await post(update, keyOf(letters.posted++), send);
    if (sends.length < letters.count) letters.cut = true;
    letters.count = Math.max(sends.length, letters.posted);
    if (letters.posted < letters.count)
      update.wakeups.push(wakeRun(update.run, `before-${keyOf(letters.posted)}`));
    if (batch.length > 0) return undefined;
  }
  const { letters } = step;
  const seen = new Map<number, Reply>();
  for (; letters.answered < letters.count; letters.answered++) {
    const reply = await readReply(update, letters.to, keyOf(letters.answered));
    if (!reply) return undefined;
    seen.set(letters.answered, reply);
  }
  return pMap(
    Array(letters.count).keys(),
    async (index) => seen.get(index) ?? ((await readReply(update, letters.to, keyOf(index))) as Reply),
    { concurrency: READS_AT_ONCE },
  );
}

/** Whether a person discarded one of a step's letters, which got this reply. */
export async function wasDiscarded(
  update: RunUpdate,
  step: OpenStep,
  index: number,
  reply: Reply,
): Promise<boolean> {
  if (!('refusal' in reply) || reply.refusal.code !== DISCARDED) return false;
  const { to } = step.letters as SendProgress;
  const log = inboxLog(to, inboxKey(update.run, step.record.number, index));
  const correction = (await readCorrections(update.runtime, { subscriber: to, ...log }, 1)).at(-1);
  return correction !== undefined && !correction.replacement;
}

/** What the handler was given for each of a step's letters: a correction, if there was one. */
export function messagesAsHandled(
  update: RunUpdate,
  step: OpenStep,
  indexes: readonly number[],
): Promise<Versioned[]> {
  const { runtime } = update;
  const { to } = step.letters as SendProgress;
  return pMap(
    indexes,
    async (index) => {
      const log = inboxLog(to, inboxKey(update.run, step.record.number, index));
      const correction = (await readCorrections(runtime, { subscriber: to, ...log }, 1)).at(-1);
      if (correction?.replacement) return correction.replacement;
      return (await contentOf(runtime, (await readHead(runtime, log)) as Commit)).sends[0] as OutboxMessage;
    },
    { concurrency: READS_AT_ONCE },
  );
}
