import type { Ports } from '../../core/ports/index.ts';
import type { NodePlan, Plan } from '../../core/runtime/index.ts';
import { isCompensating, listenerOf, readRun, runName } from '../../features/workflows/index.ts';
import type { RunLink } from './types.ts';

/** The workflow that a subscriber belongs to. A workflow has one subscriber for events, and one for signals. */
export function workflowOf({ nodes }: Plan, subscriber: string): NodePlan | undefined {
  return nodes.find(
    ({ id, kind }) => kind === 'workflow' && (id === subscriber || listenerOf(id) === subscriber),
  );
}

export async function runAt(
  ports: Ports,
  { name = '' }: NodePlan,
  key: string,
): Promise<RunLink | undefined> {
  const run = (await readRun(ports, runName(name, key)))?.value;
  return run && { workflow: name, key, status: run.status, compensating: isCompensating(run) };
}
