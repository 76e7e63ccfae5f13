import type { SocketServer } from '../core/ports/index.ts';
import type { Deployment, Grants } from '../core/runtime/index.ts';
import { ME_FUNCTION } from '../features/callers/index.ts';
import { liveServer, planSocket } from '../features/live/index.ts';
import type { App } from '../model/app.ts';

/** What a target must provide for the app's socket. */
export interface SocketNeeds {
  /** The app's files that the server loads. */
  readonly files: readonly string[];
  readonly grants: Grants;
  /** The function of the plan that also sends to connections. */
  readonly notifier: string;
  /** The function that tells clients where to connect. */
  readonly me: string;
}

/** Undefined for an app with no live view. */
export function socketNeedsOf(app: App): SocketNeeds | undefined {
  const plan = planSocket(app);
  return (
    plan && {
      files: [plan.auth, ...plan.views].map(({ file }) => file),
      grants: plan.grants,
      notifier: plan.notifier,
      me: ME_FUNCTION,
    }
  );
}

/** Undefined for an app with no live view. */
export function socketServerOf({
  app,
  runtime,
}: Pick<Deployment, 'app' | 'runtime'>): SocketServer | undefined {
  const plan = planSocket(app);
  const views = plan?.views.map(({ definition }) => definition) ?? [];
  return plan && liveServer(runtime, plan.auth.definition, views);
}
