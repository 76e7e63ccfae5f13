// What the API shows of a run.

import { isCompensating, type RunStatus } from '../runs/status.ts';
import { type EarlierRun, type Run, statusOf } from '../runs/stored.ts';
import type { StepRecord } from '../runs/stored-steps.ts';
import { unansweredOf } from '../steps/exchange.ts';
import { iso } from './tasks.ts';

export interface RunSummary {
  readonly workflow: string;
  readonly key: string;
  readonly status: RunStatus;
  readonly reason?: string;
  readonly compensating?: boolean;
  readonly notUndone?: readonly string[];
  /** Counts the runs of its key, if the workflow has started again for that key. */
  readonly number?: number;
  /** The steps that are open. */
  readonly at?: readonly string[];
  /** The last step that gave a result. */
  readonly lastStep?: string;
  readonly result?: unknown;
  readonly resultOmitted?: boolean;
  readonly correlationId?: string;
  readonly parent?: { readonly workflow: string; readonly key: string };
  readonly startedAt: string;
  readonly updatedAt: string;
  readonly endedAt?: string;
}

/** Picks the fields one by one, because a run also holds task tokens, which must not be shown. */
export function summaryOf(run: Run): RunSummary {
  const { workflow, key, parent } = run;
  return {
    workflow,
    key,
    status: statusOf(run),
    reason: run.trouble?.message ?? run.failure,
    compensating: isCompensating(run),
    notUndone: run.notUndone,
    number: run.again?.number,
    at: Object.keys(run.open),
    lastStep: Object.entries(run.results).sort(([, a], [, b]) => b - a)[0]?.[0],
    correlationId: run.provenance.correlationId,
    parent: parent && { workflow: parent.workflow, key: parent.key },
    startedAt: iso(run.startedAt),
    updatedAt: iso(run.updatedAt),
    endedAt: iso(run.endedAt),
  };
}

export function earlierSummaryOf(run: EarlierRun): object {
  const { number, notUndone, provenance, startedAt, endedAt, afterStep } = run;
  const { correlationId } = provenance;
  return {
    number,
    status: statusOf(run),
    notUndone,
    correlationId,
    startedAt: iso(startedAt),
    endedAt: iso(endedAt),
    cursor: String(afterStep),
  };
}

/** How far an `each` that is under way has got. */
export function itemCountsOf({ open }: Run, { name, number, kind }: StepRecord): object | undefined {
  const progress = kind === 'each' && open[name]?.record.number === number && open[name].letters;
  return progress
    ? { total: progress.count, answered: progress.posted - unansweredOf(progress).length }
    : undefined;
}
