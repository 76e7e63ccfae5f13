import { isDeepStrictEqual } from 'node:util';
import { readDeployed } from '../../../core/deploy/index.ts';
import type { Deployment } from '../../../core/runtime/index.ts';
import { startRebuild } from '../deploy.ts';
import { madeBy, readGenerations } from '../generations.ts';
import { projectionsOf } from '../planning/plan.ts';
import type { OutdatedMessage } from '../stored.ts';

/**
 * Rebuilds a view whose code was replaced without a deploy's last step, as by `cdk deploy --hotswap` or a rollback.
 * A deploy updates this function after the view's own, so it does not act early on a deploy that is under way.
 */
export async function rebuildOutdated(
  { runtime, app }: Deployment,
  { subscriber: id, fingerprint }: OutdatedMessage,
): Promise<void> {
  const subscriber = runtime.wiring.subscribers[id];
  const declared = projectionsOf(app).find((found) => found.id === id);
  if (!declared || !subscriber || subscriber.fingerprint !== fingerprint) return;
  const [newest] = await readGenerations(runtime, id);
  if (newest && madeBy(subscriber)(newest)) return;
  // Only a deploy changes rules and grants, so a view that follows other events would miss some of them.
  const deployed = (await readDeployed(runtime))?.wiring.subscribers[id];
  if (isDeepStrictEqual([deployed?.on, deployed?.homes], [subscriber.on, subscriber.homes]))
    await startRebuild(runtime, declared, 'baton:outdated');
  else runtime.monitor.report('view-outdated', { subscriber: id });
}
