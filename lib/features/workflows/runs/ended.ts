// What an export keeps of a run that has ended. An import stores it as an expired run, so that its key starts no second
// run, and a next run of the key does not use its commands' ids again.

import type { Ports, Write } from '../../../core/ports/index.ts';
import { runName } from './names.ts';
import { noSteps, putRun } from './run.ts';
import type { Run } from './stored.ts';

export interface EndedRun
  extends Pick<Run, 'workflow' | 'key' | 'mediator' | 'startedAt' | 'steps' | 'provenance'> {
  readonly status: Exclude<Run['status'], 'running' | 'waiting'>;
  readonly endedAt: number;
  /** Counts the key's runs. */
  readonly number: number;
  readonly cancelled?: true;
  readonly notUndone?: string[];
}

/** Undefined if the run has not ended. */
export function endedRunOf(run: Run): EndedRun | undefined {
  const { workflow, key, mediator, status, startedAt, endedAt, steps, provenance, cancelled, notUndone } =
    run;
  if (endedAt === undefined || status === 'running' || status === 'waiting') return undefined;
  const number = run.again?.number ?? 1;
  return {
    workflow,
    key,
    mediator,
    status,
    startedAt,
    endedAt,
    steps,
    provenance,
    number,
    cancelled,
    notUndone,
  };
}

/** The write conflicts if the key has a run. */
export function putEndedRun(ports: Ports, { number, ...ended }: EndedRun): Promise<Write> {
  const again = { number, afterStep: ended.steps, from: { number: 0, time: ended.startedAt } };
  const run: Run = {
    ...ended,
    ...runName(ended.workflow, ended.key),
    again: number > 1 ? again : undefined,
    expired: 'removed',
    shape: '',
    execution: '',
    updatedAt: ended.endedAt,
    checkAt: ended.endedAt,
    ...noSteps(),
    taken: {},
  };
  return putRun(ports, run, 0, []);
}
