// The tasks for people, at `task#<number>` in their run's partition, and the index of those that are open.
// Deployed stages hold these items, so the keys and the field names are frozen. See docs/stored-format.md.
import { subjectDigest } from '../../../core/contracts/index.ts';
import type { IndexEntry, ItemKey } from '../../../core/ports/index.ts';
import { shardedEntry, sortable, TIME_SHARDS } from '../../../core/store/index.ts';
import type { Caller } from '../../../model/auth.ts';
import { keyIn, type RunName } from './names.ts';
import type { Run } from './stored.ts';
import type { Versioned } from './stored-steps.ts';

/** A question for a person. Whoever closes it first, by compare-and-set, decides how its step ends. */
export interface Task extends Pick<Versioned, 'derivedFrom'> {
  readonly id: string;
  readonly run: Pick<Run, 'workflow' | 'id' | 'key' | 'mediator' | 'shape'>;
  readonly step: string;
  readonly title: string;
  readonly data: unknown;
  readonly openedAt: number;
  readonly deadline: number;
  readonly status: 'open' | 'answered' | 'timed-out' | 'cancelled';
  readonly answer?: unknown;
  readonly by?: string;
  /** Who answered, if the answer came through `/me`. */
  readonly caller?: Caller;
  readonly closedAt?: number;
}

export function taskId({ workflow, id }: RunName, step: number): string {
  return `${workflow}~${id}~${step}`;
}

/** Returns undefined for text that is not a task's id. */
export function taskKey(task: string): ItemKey | undefined {
  const [, workflow, id, step] = /^([a-z][a-z0-9-]{0,39})~([0-9a-f]{32})~([1-9]\d{0,8})$/.exec(task) ?? [];
  return workflow && id ? keyIn({ workflow, id }, 'task', Number(step)) : undefined;
}

/** The index and the partition that list open tasks by their deadline. */
export const OPEN_TASKS = [0, 'tasks#open', TIME_SHARDS] as const;

/** The index and the partition that list the tasks which one caller has answered, for an erasure. */
export function tasksAnsweredBy(digest: string): [number, string] {
  return [0, `tasks#by#${digest}`];
}

/** The partition that lists the runs in which one caller has answered while the app had no `personal`. */
export function runsAnsweredBy(digest: string): string {
  return `subject#${digest}#runs`;
}

/** `erases` says that the app has `personal`. */
export function indexEntriesOfTask(
  { id, status, deadline, caller }: Task,
  erases = false,
): IndexEntry[] | undefined {
  const sort = `${sortable(deadline, 14)}.${id}`;
  if (status === 'open') return [shardedEntry(OPEN_TASKS, sort)];
  return erases && caller ? [{ partition: tasksAnsweredBy(subjectDigest(caller.id))[1], sort }] : undefined;
}
