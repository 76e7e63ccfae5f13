import type { DeployStep } from '../../core/deploy/index.ts';
import type { Sweep } from '../../core/jobs/index.ts';
import { newToken, putRecord, write } from '../../core/store/index.ts';
import { LIVE_FUNCTION, type LiveMessage, viewChanged } from '../views/index.ts';
import { liveViewsOf } from './plan.ts';
import { DEPLOY_KEY } from './stored.ts';

/**
 * Ends every connection, because its watches follow the old code's `auth`, `visible` and indexes. Clients connect again
 * by themselves. A target that stops for a deploy has ended them already.
 */
export const deployLive: DeployStep = async ({ runtime, app }) => {
  if (runtime.settings.stopsBeforeDeploy || liveViewsOf(app).length === 0) return;
  const message: LiveMessage = { kind: 'deployed', nonce: newToken(runtime) };
  const wakeups = [{ queue: LIVE_FUNCTION, group: 'deploy', message }];
  await write(runtime, [await putRecord(runtime, DEPLOY_KEY, undefined, { wakeups })]);
};

/** A change may be among the messages that were lost, so every watcher reads again. */
export const sweepLive: Sweep = async ({ runtime, app }, { subscriber }) => {
  const views = liveViewsOf(app).filter(({ id }) => (subscriber ?? id) === id);
  if (views.length > 0)
    await runtime.queues.send(views.map(({ definition }) => viewChanged(runtime, definition.name)));
  return { woken: 0, cursor: null };
};
