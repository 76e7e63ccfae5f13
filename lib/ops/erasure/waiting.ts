import { type Deployment, settleMs } from '../../core/runtime/index.ts';
import type { Wait } from './stored.ts';

const POLL_SECONDS = 1;

/** Starts to wait for the end of the invocations that are running now. The calling one is among them. */
export function startWait(deployment: Deployment): Wait {
  const { clock, invocations } = deployment.runtime;
  return { until: clock.now() + settleMs(deployment), mark: invocations?.mark() };
}

/** How long to wait before asking again, or 0 if the wait is over. */
export function secondsLeft({ runtime: { clock, invocations } }: Deployment, { until, mark }: Wait): number {
  const left = Math.max(Math.ceil((until - clock.now()) / 1000), 0);
  if (!invocations || mark === undefined) return left;
  return invocations.haveEnded(mark) ? 0 : Math.min(left, POLL_SECONDS);
}
