import type { Goal, Walk } from '../../core/delivery/index.ts';

// The shapes that a replay stores in its job.

export interface ReplayParams {
  /** The id of a processor of events. */
  readonly subscriber: string;
  /** Epoch milliseconds. The replay ends at the time when it was asked for. */
  readonly since: number;
  /** If set, only the logs with this key are replayed. */
  readonly key?: string;
  /** If true, the job counts the events and runs no handler. */
  readonly dryRun: boolean;
}

export interface Tally {
  readonly logs: number;
  readonly events: number;
  /** Logs whose replay stopped at an incident. Each goes on when that is resolved. */
  readonly parked: number;
}

export interface ReplayState extends Tally {
  readonly walk: Walk;
  readonly behind: readonly Goal[];
  readonly idle: number;
}
