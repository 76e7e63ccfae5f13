// How a run is identified, in the store and in messages. These names are stored, so they are frozen.
import type { ItemKey } from '../../../core/ports/index.ts';
import { digest, sortable } from '../../../core/store/index.ts';

/** Identifies a run in the store. `id` is the digest of the run's key. */
export interface RunName {
  readonly workflow: string;
  readonly id: string;
}

/** Identifies a run for messages: they go to the mediator's queue, in the message group `id`. */
export interface RunAddress {
  readonly mediator: string;
  readonly id: string;
}

/** The id of the subscriber that takes a workflow's events. The workflow's own id takes signals and its machine's tasks. */
export function listenerOf(mediator: string): string {
  return `${mediator}._events`;
}

export function runName(workflow: string, key: string): RunName {
  return { workflow, id: digest(key) };
}

export function runPartition({ workflow, id }: RunName): string {
  return `run#${workflow}#${id}`;
}

export function runOfPartition(partition: string): RunName | undefined {
  const [kind, workflow, id] = partition.split('#');
  return kind === 'run' && workflow && id ? { workflow, id } : undefined;
}

export function keyIn(run: RunName, kind: string, number?: number): ItemKey {
  return { pk: runPartition(run), sk: number === undefined ? kind : `${kind}#${sortable(number, 9)}` };
}
