import type { WorkflowUsage } from './workflows.ts';

export const REPLY_MS = 100;
export const RUN_SECONDS = 60;

/** What an estimate assumes about an app's use. */
export interface Traffic {
  /** How many events and commands of each type are stored. */
  readonly perSecond: Readonly<Record<string, number>>;
  readonly newKeysPerSecond: number;
  readonly dataBytes: number;
  /** How many messages an invocation gets, from 1 on a quiet queue to 10 on a busy one. */
  readonly batchSize: number;
  /** How many connections to live views are open at any time. Default: 0. */
  readonly watchers?: number;
  /** How many long polls of topics, subscriptions and reply queues are open at any time. Default: 0. */
  readonly longPolls?: number;
  /** How long a request waits for the reply to a command that goes through a queue. Default: `REPLY_MS`. */
  readonly replyMs?: number;
  /** How long a workflow's run lasts. Default: `RUN_SECONDS`. */
  readonly runSeconds?: number;
  /** The percentage of messages that wait at a limit, of those that have one. Default: 0. */
  readonly waitingPercent?: number;
  /** How many indexes each view has, by its subscriber's id. Default: none. */
  readonly indexes?: Readonly<Record<string, number>>;
  /** The ids of the views whose rows note their logs for erasures. Default: none. */
  readonly traced?: readonly string[];
  /** The type of event that starts each workflow, by the workflow's id. Default: none. */
  readonly starts?: Readonly<Record<string, string | undefined>>;
  /** What each workflow's options add, by the workflow's id. Default: nothing. */
  readonly workflows?: Readonly<Record<string, WorkflowUsage>>;
}
