import { stagedInLogsAt } from '../../../core/publish/index.ts';
import { newToken } from '../../../core/store/index.ts';
import type { AnyEvent } from '../../../model/messages.ts';
import { wakeRun } from '../runs/messages.ts';
import { fail, type RunUpdate } from '../runs/update.ts';
import { hasCome, isWithForwarder } from './coming.ts';
import { BACKFILL_POLL_MS, MAX_BACKOFF_MS } from './deadline.ts';
import { assertBackfillIsComing, backfillOf, searchFor } from './pending.ts';
import { sortPointers } from './pointers.ts';

/**
 * Fails the run if a `cancelOn` event is stored for it, even one that is not delivered yet. Returns false if that
 * cannot be told yet. The run must then stand still, and is woken again.
 */
export async function cancelIfAsked(update: RunUpdate): Promise<boolean> {
  const { runtime, run, workflow, now } = update;
  const span = { from: run.again?.from.time ?? 0, to: now };
  let isKnown = true;
  // The places are read in the order in which an event passes them. Otherwise it could move to one that was already read.
  for (const event of workflow.cancelOn ?? []) {
    if (run.failure) break;
    const search = await searchFor(update, event, { cutoff: now, inLogsAt: now });
    // Like any type that a deploy adds, it counts from the end of that deploy, so a failed deploy stops no run.
    if (backfillOf(search)) {
      assertBackfillIsComing(search);
      lookAgain(update, BACKFILL_POLL_MS);
      isKnown = false;
    } else if (await waitsForStaged(update, event)) isKnown = false;
    if (!(await sortPointers(update, event, span))) {
      update.wakeups.push(wakeRun(run, newToken(runtime)));
      isKnown = false;
    }
    if (
      (await isWithForwarder(update, run, event, span)) ||
      (await hasCome(update, run, event, search.registration))
    ) {
      fail(run, `${event.type} cancelled it`);
      run.cancelled = true;
    }
  }
  if (!isKnown && !run.failure) return false;
  run.awaitsStaged = undefined;
  return true;
}

/** A staged request names only its types, so the run waits for those that were accepted before it came to move. */
async function waitsForStaged(update: RunUpdate, { type }: AnyEvent): Promise<boolean> {
  const { runtime, run, now } = update;
  if ((await stagedInLogsAt(runtime, type, run.awaitsStaged?.since ?? now)) < Infinity) return false;
  lookAgain(update, MAX_BACKOFF_MS);
  return true;
}

/** Sets a timer, unless one is pending. The delay doubles up to `mostMs`. */
function lookAgain({ run, now, wakeups }: RunUpdate, mostMs: number): void {
  const { since = now, lookAt = 0 } = run.awaitsStaged ?? {};
  if (lookAt > now) return;
  const due = now + Math.min(1000 + now - since, mostMs);
  run.awaitsStaged = { since, lookAt: due };
  wakeups.push(wakeRun(run, 'staged', { due }));
}
