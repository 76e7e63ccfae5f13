// A link records the types whose old events have arrived behind newer ones. The puller keeps asking for a rebuild of
// their views until that record is cleared, so a lost message leaves no view in the wrong order.

import { distinct, type Wakeup } from '../../core/ports/index.ts';
import type { Deployment, Runtime } from '../../core/runtime/index.ts';
import { JOBS_FUNCTION, newToken, updateRecord } from '../../core/store/index.ts';
import { type HistoryArrivedMessage, type Link, linkKey, readLink } from './stored.ts';

/** A late history counts as complete once no more of it has come for this long. */
export const HISTORY_SECONDS = 30;

/** The link's `late` after the owner's answer. Once the history is complete, it also asks for the rebuilds. */
export function lateHistory(
  runtime: Runtime,
  app: string,
  { late }: Link,
  arrived: readonly string[],
  pending: number,
): Pick<Link, 'late'> & { readonly wakeups?: readonly Wakeup[] } {
  const now = runtime.clock.now();
  if (arrived.length > 0) return { late: { types: distinct([...(late?.types ?? []), ...arrived]), at: now } };
  if (!late || pending > 0 || now - late.at < HISTORY_SECONDS * 1000) return { late };
  const message: HistoryArrivedMessage = {
    kind: 'history-arrived',
    app,
    at: late.at,
    nonce: newToken(runtime),
  };
  return { late, wakeups: [{ queue: JOBS_FUNCTION, group: 'history-arrived', message }] };
}

/** Starts the rebuilds that the puller has asked for, unless they have been started or more history has come since. */
export function onHistoryArrived(
  rebuild: (deployment: Deployment, types: readonly string[]) => Promise<void>,
): (deployment: Deployment, message: HistoryArrivedMessage) => Promise<void> {
  return async (deployment, { app, at }) => {
    const { runtime } = deployment;
    const late = (await readLink(runtime, app))?.value.late;
    if (late?.at !== at) return;
    await rebuild(deployment, late.types);
    await updateRecord<Link>(runtime, linkKey(app), (link) =>
      link?.late?.at === at ? { ...link, late: undefined } : undefined,
    );
  };
}
