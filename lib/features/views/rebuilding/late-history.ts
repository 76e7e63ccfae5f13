import type { Deployment } from '../../../core/runtime/index.ts';
import { startRebuild } from '../deploy.ts';
import { projectionsOf } from '../planning/plan.ts';

/**
 * Rebuilds the views that may have got another app's old events of these types after newer events of another type. The new
 * generation reads each log in the owner's order. Per-key views are left out, because they fold their rows again
 * themselves.
 */
export async function rebuildInOrder({ runtime, app }: Deployment, types: readonly string[]): Promise<void> {
  for (const declared of projectionsOf(app)) {
    const { definition } = declared;
    if (definition.kind === 'projection' && !definition.key) continue;
    const isMixed = definition.on.some(
      ({ type, stream }) =>
        types.includes(type) && definition.on.some((other) => other.stream === stream && other.type !== type),
    );
    if (isMixed) await startRebuild(runtime, declared, 'baton:history', Infinity);
  }
}
