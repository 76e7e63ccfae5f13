// The statuses under which runs are shown. The console bundles this file, so it imports only types.
import type { Run } from './stored.ts';

export const RUN_STATUSES = [
  'running',
  'waiting',
  'succeeded',
  'compensated',
  'partly-compensated',
  'failed',
] as const;
/** The status of a workflow's run. A cancelled run is `partly-compensated` if a step was carried out and not undone. */
export type RunStatus = (typeof RUN_STATUSES)[number];

/** Returns undefined in place of false, so that JSON leaves the field out. */
export function isCompensating({ failure, endedAt }: Run): true | undefined {
  return (failure !== undefined && endedAt === undefined) || undefined;
}

/** A run's status as the CLI and the console show it. One that is being undone is stored as `running`, which would mislead. */
export function shownStatusOf({ status, compensating }: { status: string; compensating?: boolean }): string {
  return compensating && status === 'running' ? 'compensating' : status;
}
