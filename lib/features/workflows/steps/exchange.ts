// Posts a step's messages and follows their replies. Each update does a bounded amount of work, however many there are.
import pMap from 'p-map';
import type { Reply } from '../../../core/delivery/index.ts';
import type { OutboxMessage } from '../../../core/log/index.ts';
import { required } from '../../../core/ports/index.ts';
import { wakeRun } from '../runs/messages.ts';
import { inboxKey, isInboxKey, type OpenStep, type SendProgress } from '../runs/stored-steps.ts';
import type { RunUpdate } from '../runs/update.ts';
import { post, READS_AT_ONCE, readReply } from './inbox.ts';

/** An inbox message may take 100 KB in its item, so only this many fit in one transaction. */
const SENDS_PER_UPDATE = 20;

/** The most messages of one step that are unanswered at once. */
export const MAX_CONCURRENCY = 1000;

/** Gives a step's messages from one index up to another. */
export type Messages = (from: number, to: number) => Promise<readonly OutboxMessage[]>;

export function newProgress(
  first: OutboxMessage | undefined,
  count: number,
  options: Pick<SendProgress, 'concurrency' | 'collects'>,
): SendProgress {
  return { to: first?.to ?? '', count, posted: 0, answered: 0, ...options };
}

/**
 * Notes the replies that have come, and posts the messages that there is room for, unless `stops` says that no more are
 * wanted. Returns whether all are answered.
 */
export async function exchange(
  update: RunUpdate,
  step: OpenStep,
  messages: Messages,
  stops: () => boolean = () => false,
): Promise<boolean> {
  const progress = progressOf(step);
  const { concurrency = MAX_CONCURRENCY } = progress;
  if (progress.posted === progress.count || progress.count > concurrency || stops())
    await noteReplies(update, step, stops);
  if (progress.posted < progress.count && stops()) {
    progress.count = progress.posted;
    progress.cut = true;
  }
  const unanswered = unansweredOf(progress);
  const room = Math.min(concurrency - unanswered.length, progress.count - progress.posted);
  if (room > 0) {
    const keyOfNext = (): string => inboxKey(update.run, step.record.number, progress.posted);
    for (const send of await messages(progress.posted, progress.posted + Math.min(room, SENDS_PER_UPDATE))) {
      await post(update, keyOfNext(), send);
      unanswered.push(progress.posted++);
    }
    setUnanswered(progress, unanswered);
    if (room > SENDS_PER_UPDATE) update.wakeups.push(wakeRun(update.run, `before-${keyOfNext()}`));
  }
  return progress.answered === progress.count;
}

/**
 * Reads replies from the oldest unanswered message on, which finds every reply in the end. While messages wait for room,
 * it also reads the replies that woke the run, so that one slow message does not hold up the others.
 */
async function noteReplies(update: RunUpdate, step: OpenStep, stops: () => boolean): Promise<void> {
  const progress = progressOf(step);
  const unanswered = new Set(unansweredOf(progress));
  async function note(index: number): Promise<boolean> {
    const reply = await replyAt(update, step, index);
    if (!reply) return false;
    unanswered.delete(index);
    if ('refusal' in reply) progress.refused = Math.min(progress.refused ?? index, index);
    return true;
  }

  const prefix = inboxKey(update.run, step.record.number).slice(0, -1);
  const named = update.nonces.flatMap((nonce) =>
    nonce.startsWith(prefix) ? Number(nonce.slice(prefix.length)) : [],
  );
  const isPosting = progress.posted < progress.count;
  if (isPosting)
    await pMap(
      named.filter((index) => unanswered.has(index)),
      note,
      { concurrency: READS_AT_ONCE },
    );
  // Each reply has a wake-up. A long step that read ahead of those would post faster than its run's queue is worked off.
  const keepsPace =
    progress.count > SENDS_PER_UPDATE && (isPosting || named.length === 0) && isRoutine(update);
  const last = keepsPace ? Math.max(-1, ...named) : Infinity;
  for (const index of unanswered) if ((index > last && !stops()) || !(await note(index))) break;
  setUnanswered(progress, [...unanswered]);
}

/**
 * Whether only replies, and steps that go on with their lists, have woken the run. Any other wake-up may stand for some
 * that were lost, or that came while the run stood still.
 */
function isRoutine({ nonces }: RunUpdate): boolean {
  return nonces.length > 0 && nonces.every((nonce) => isInboxKey(nonce) || /^(before|page)-/.test(nonce));
}

/** The indexes of the messages that are posted and not known to be answered, in order. */
export function unansweredOf({ unanswered, answered, posted }: SendProgress): number[] {
  return (unanswered ?? [[answered, posted - answered]]).flatMap(([first, length]) =>
    Array.from({ length }, (_, offset) => first + offset),
  );
}

function setUnanswered(progress: SendProgress, indexes: readonly number[]): void {
  progress.answered = indexes[0] ?? progress.posted;
  const ranges: [number, number][] = [];
  for (const index of indexes) {
    const last = ranges.at(-1);
    if (last && last[0] + last[1] === index) last[1]++;
    else ranges.push([index, 1]);
  }
  progress.unanswered = progress.answered + indexes.length === progress.posted ? undefined : ranges;
}

export function progressOf({ letters, record }: OpenStep): SendProgress {
  return required(letters, `the messages of step ${record.name}`);
}

async function replyAt(update: RunUpdate, step: OpenStep, index: number): Promise<Reply | undefined> {
  const key = inboxKey(update.run, step.record.number, index);
  const reply = await readReply(update, progressOf(step).to, key);
  update.replies.set(key, reply);
  return reply;
}

/** The replies from one index up to another, all of which have come. */
export function repliesOf(update: RunUpdate, step: OpenStep, from: number, to: number): Promise<Reply[]> {
  return pMap(
    Array(to - from).keys(),
    async (offset) => required(await replyAt(update, step, from + offset), 'a reply'),
    { concurrency: READS_AT_ONCE },
  );
}
