import { contentOf, hears, readBackwards } from '../../core/log/index.ts';
import {
  definitionOf,
  type FunctionContext,
  hadStarted,
  type Runtime,
  readRegistration,
} from '../../core/runtime/index.ts';
import type { Workflow } from '../../model/workflows/workflow.ts';
import { graphOf } from './graph.ts';
import type { Mediator, MediatorConfig } from './turn.ts';

/** An event that is about to start a run is among the newest of its log. */
const RECENT_COMMITS = 50;

/** The subscriber that takes a workflow's events. The workflow's own id takes its signals and its machine's tasks. */
export function listenerOf(mediator: string): string {
  return `${mediator}._events`;
}

export function mediatorOf(context: FunctionContext): Mediator {
  const workflow = definitionOf<Workflow>(context);
  const config = context.self.config as MediatorConfig;
  return { ...config, runtime: context.runtime, workflow, graphs: workflow.versions.map(graphOf) };
}

/** The time of a stored event that starts a run for this key. Whoever was told of that event may ask for the run at once. */
export async function promisedAt(
  runtime: Runtime,
  { id, workflow: { start } }: Pick<Mediator, 'id' | 'workflow'>,
  key: string,
): Promise<number | undefined> {
  const listener = runtime.wiring.subscribers[listenerOf(id)];
  if (!start || !listener) return undefined;
  const { since } = await readRegistration(runtime, listener);
  for (const commit of await readBackwards(
    runtime,
    { stream: start.stream, key },
    { limit: RECENT_COMMITS },
  )) {
    if (!hadStarted({ since }, start.type, commit)) break;
    const { events } = await contentOf(runtime, commit);
    if (events.some((entry) => entry.type === start.type && hears(listener, entry))) return commit.time;
  }
  return undefined;
}
