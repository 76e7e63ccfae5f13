import {
  type FeedAnswer,
  failureOf,
  loggable,
  type PullMessage,
  pullWakeup,
  required,
  type Wakeup,
  type Write,
} from '../../core/ports/index.ts';
import { type FunctionContext, readRegistration, subscriberOf } from '../../core/runtime/index.ts';
import { CONFLICT, newToken, putRecord, retryOnConflict, tryWrite } from '../../core/store/index.ts';
import type { Remote } from '../../model/share.ts';
import { ask } from './ask.ts';
import { storeCopies } from './copies.ts';
import { handOverErasures } from './erasures.ts';
import { HISTORY_SECONDS, lateHistory } from './late-history.ts';
import { closeNotices, postNotice } from './notices.ts';
import { type Link, readLink } from './stored.ts';

/** How long a link waits if the owner's wake-up is lost, and at most after a failure. */
export const IDLE_SECONDS = 300;
/** How soon it looks again at an incident that is about to end. */
const CLOSING_SECONDS = 5;
/**
 * A busy owner sends wake-ups faster than one function can ask it, so they would pile up. Those that were sent this long
 * before its last answer are dropped without a request.
 */
const ANSWERED_MS = 60_000;

/** What one request changes. With `again`, the next request follows at once. */
interface Step {
  readonly link: Link;
  readonly writes: readonly Write[];
  readonly wakeups?: readonly Wakeup[];
  readonly again: boolean;
}

/**
 * Takes one page from the owner. The copies are stored before the position, and storing one again does nothing, so a
 * crash or a second puller loses and repeats nothing.
 */
export async function pull(
  context: FunctionContext,
  remote: Remote,
  messages: readonly PullMessage[],
): Promise<void> {
  const { runtime, self } = context;
  if (!runtime.remotes?.reaches(remote.app)) return;
  const subscriber = required(subscriberOf(runtime.wiring, self.id), 'the subscriber of a remote');
  await retryOnConflict(async () => {
    const [stored, { paused }] = await Promise.all([
      readLink(runtime, remote.app),
      readRegistration(runtime, subscriber),
    ]);
    // The deploy makes the link once the subscribers are ready, and wakes it. So does the end of a pause.
    if (!stored || paused) return;
    const timerFired = messages.some(({ due }) => due === stored.value.due);
    const answeredUntil = (stored.value.pulledAt ?? 0) - ANSWERED_MS;
    const isStale = ({ due, sentAt = Infinity }: PullMessage): boolean =>
      due !== undefined || sentAt < answeredUntil;
    if (!timerFired && messages.every(isStale)) return;

    const { link, writes, again, wakeups: others = [] } = await step(context, remote, stored.value);
    const now = runtime.clock.now();
    const latest = now + secondsToWait(link) * 1000;
    const keepsTimer = !timerFired && link.due > now && link.due <= latest;
    const due = keepsTimer ? link.due : latest;
    const nonce = newToken(runtime);
    const wakeups = [
      ...others,
      ...(again ? [pullWakeup(self.id, nonce)] : []),
      ...(keepsTimer ? [] : [{ ...pullWakeup(self.id, nonce, due), at: due }]),
    ];
    const put = await putRecord(runtime, stored.key, { ...link, due }, { expect: stored.revision, wakeups });
    return (await tryWrite(runtime, [put, ...writes])) ? undefined : CONFLICT;
  });
}

function secondsToWait({ failures, ended, late }: Link): number {
  if (failures) return Math.min(2 ** (failures - 1), IDLE_SECONDS);
  if (ended) return CLOSING_SECONDS;
  return late ? HISTORY_SECONDS : IDLE_SECONDS;
}

async function step(context: FunctionContext, remote: Remote, before: Link): Promise<Step> {
  const { runtime, self } = context;
  const { app } = remote;
  let answer: FeedAnswer;
  try {
    answer = await ask(runtime, remote, before);
  } catch (cause) {
    const { failures = 0, failingSince = runtime.clock.now() } = before;
    if (failures === 0) runtime.monitor.report('remote-failed', { app, ...loggable(cause) });
    const error = failureOf(cause).message.slice(0, 300);
    return { link: { ...before, failures: failures + 1, failingSince, error }, writes: [], again: false };
  }
  const { known, late: lateTypes } = await storeCopies(runtime, self.id, remote, answer.items);
  await handOverErasures(runtime, app, answer.items, known);

  const { position, pending, oldestPending, refused } = answer;
  const ended = await closeNotices(context, before.ended ?? []);
  const hasChanged = refused.join() !== (before.refused ?? []).join();
  if (hasChanged && before.notice) ended.push(before.notice);
  const opened = hasChanged && refused.length > 0 ? newToken(runtime) : undefined;
  const { late, wakeups } = lateHistory(runtime, app, before, lateTypes, pending);
  const link: Link = {
    position,
    due: before.due,
    pulledAt: runtime.clock.now(),
    pending,
    oldestPending,
    refused: refused.length > 0 ? refused : undefined,
    notice: hasChanged ? opened : before.notice,
    ended: ended.length > 0 ? ended : undefined,
    late,
  };
  return {
    link,
    wakeups,
    writes: opened ? [await postNotice(context, opened, { app, types: refused })] : [],
    // An owner that reports a backlog and gives none of it must not be asked in a loop.
    again: (pending > 0 && position !== before.position) || (hasChanged && before.notice !== undefined),
  };
}
