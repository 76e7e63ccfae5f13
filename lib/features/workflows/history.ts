import type { OutboxMessage } from '../../core/log/index.ts';
import type { Ports, Write } from '../../core/ports/index.ts';
import { putRecord } from '../../core/store/index.ts';
import type { Refusal } from '../../model/messages.ts';
import type { Step } from '../../model/workflows/steps.ts';
import { keyIn, type RunName, type Versioned } from './run.ts';

export type StepStatus =
  'running' | 'waiting' | 'succeeded' | 'refused' | 'timed-out' | 'failed' | 'cancelled';

/** One time that a run took a step. */
export interface StepRecord {
  /** From 1, in the order in which the run's steps began. */
  readonly number: number;
  readonly name: string;
  readonly kind: Step['kind'] | 'compensation';
  /** The command or event that it sends or waits for. */
  readonly type?: string;
  readonly status: StepStatus;
  readonly startedAt: number;
  readonly endedAt?: number;
  readonly deadline?: number;
  readonly refusal?: Refusal;
  readonly task?: string;
  /** The run that it called. */
  readonly run?: { readonly workflow: string; readonly key: string };
}

/** How to compensate a step. It is worked out when the step ends, so later rounds and deploys do not change it. */
export type Undo = Pick<StepRecord, 'name' | 'run'> & { readonly sends?: readonly OutboxMessage[] };

/** The record is the item's body, so that steps can be listed without the blobs of large results. */
export function putStep(ports: Ports, run: RunName, record: StepRecord, result?: Versioned): Promise<Write> {
  return putRecord(ports, keyIn(run, 'step', record.number), result, { body: JSON.stringify(record) });
}
