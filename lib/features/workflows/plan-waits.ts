import { forwarderOf } from '../../core/contracts/index.ts';
import { mergeGrants, workerGrants } from '../../core/planning/index.ts';
import type { Grants, SubscriberPlan, Wiring } from '../../core/runtime/index.ts';
import { partitions } from '../../core/store/index.ts';
import { type App, declaredOfKind } from '../../model/app.ts';
import { everyStep, type WaitStep } from '../../model/workflows/steps.ts';
import type { Workflow } from '../../model/workflows/workflow.ts';
import { listenerOf } from './mediator.ts';

function waitsIn({ versions }: Workflow): WaitStep[] {
  return versions.flatMap(({ blocks }) => everyStep(blocks)).filter((step) => step.kind === 'wait');
}

export function waitsOf(app: App): Wiring['waits'] {
  const steps = declaredOfKind<Workflow>(app, 'workflow').flatMap(({ definition }) => waitsIn(definition));
  const keyed = new Set(steps.filter(({ key }) => key).map(({ type }) => type.type));
  const waits = steps.map(({ type: { type } }) => [type, keyed.has(type) ? 'any-key' : 'own-key'] as const);
  return waits.length > 0 ? Object.fromEntries(waits) : undefined;
}

/** At a deadline, a mediator reads the index of awaited messages, and the cursors by which they come to it. */
export function deadlineGrants(app: App, id: string, subscribers: readonly SubscriberPlan[]): Grants {
  const declared = declaredOfKind<Workflow>(app, 'workflow').find((workflow) => workflow.id === id);
  const types = declared ? waitsIn(declared.definition).map(({ type }) => type) : [];
  const carriers = types.flatMap(({ kind, domain }) =>
    kind === 'event' ? [listenerOf(id), forwarderOf(domain)] : [],
  );
  const { read = [] } = mergeGrants(
    ...subscribers.filter((other) => carriers.includes(other.id)).map(workerGrants),
  );
  return types.length > 0
    ? { read: [...read, partitions.stagedWaits], lookup: true }
    : { read, lookup: false };
}
