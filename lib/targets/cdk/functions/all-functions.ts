import type { SocketNeeds } from '../../../compose/socket.ts';
import { socketNeedsOf } from '../../../compose/socket.ts';
import { distinct } from '../../../core/ports/distinct.ts';
import type { FunctionPlan, Plan } from '../../../core/runtime/plan.ts';
import type { App } from '../../../model/app.ts';
import { remoteFilesFor } from '../../../model/with-remotes.ts';
import type { Bundles } from '../../../toolchain/bundling/bundle.ts';
import { bundle } from '../../../toolchain/bundling/bundle.ts';
import { socketSpec } from '../api/socket-api.ts';
import { feedSpec } from '../links.ts';
import type { PlatformSpecs } from './specs.ts';
import { type FunctionSpec, httpSpecs, platformSpecs, workerSpec } from './specs.ts';

/** The specs of all the Lambda functions of a stage. */
export interface StageFunctions {
  readonly platform: PlatformSpecs;
  readonly http: readonly FunctionSpec[];
  readonly workers: readonly { readonly fn: FunctionPlan; readonly spec: FunctionSpec }[];
  readonly feeds: readonly { readonly reader: string; readonly spec: FunctionSpec }[];
  /** Only an app with live views has it. */
  readonly socket?: SocketNeeds & { readonly spec: FunctionSpec };
}

/** `neverStored` lists the events whose changes were forced into the lock of the schemas. */
export function stageFunctions(app: App, plan: Plan, neverStored: readonly string[]): StageFunctions {
  const http = httpSpecs(app, plan);
  const needs = socketNeedsOf(app);
  return {
    platform: platformSpecs(app, plan, neverStored),
    http,
    workers: plan.functions.map((fn) => {
      const spec = workerSpec(plan, fn);
      return { fn, spec: fn.id === needs?.notifier ? { ...spec, eager: ['sockets'] } : spec };
    }),
    feeds: (plan.feeds ?? []).map((feed) => ({ reader: feed.reader, spec: feedSpec(feed) })),
    socket: needs && { ...needs, spec: socketSpec(plan, needs, http) },
  };
}

export function bundleFunctions(
  folder: string,
  app: App,
  { platform, http, workers, feeds, socket }: StageFunctions,
): Bundles {
  const others = [...workers, ...feeds, ...(socket ? [socket] : [])].map(({ spec }) => spec);
  const specs = [...Object.values(platform), ...http, ...others];
  return bundle(
    folder,
    specs.map((spec) => ({ ...spec, remoteFiles: remoteFilesFor(app.modules, spec.files ?? []) })),
    distinct([...workers.map(({ fn }) => fn), ...http].flatMap(({ settings }) => settings.unbundled ?? [])),
  );
}
