import { newToken } from '../../core/store/index.ts';
import { letterKey, post } from './letters.ts';
import type { Trouble } from './run.ts';
import type { Turn } from './turn.ts';

/** The type of the letter that a mediator sends itself to open an incident. */
export const RUN_FAILED = 'WorkflowRunFailed';

export interface RunFailed {
  readonly workflow: string;
  readonly key: string;
  readonly code: string;
  readonly reason: string;
}

/**
 * Holds a run behind an ordinary incident: its letter fails until a person retries it, and the reply to
 * the retry or the discard wakes the run.
 */
export async function raise(
  turn: Turn,
  { code, message, restart }: Omit<Trouble, 'letter'> & Pick<RunFailed, 'code'>,
): Promise<void> {
  const { run } = turn;
  if (run.trouble) {
    run.trouble = { ...run.trouble, restart: run.trouble.restart || restart };
    return;
  }
  const letter = `${letterKey(turn, run.steps)}-${newToken(turn.runtime)}`;
  const data: RunFailed = { workflow: run.workflow, key: run.key, code, reason: message.slice(0, 2000) };
  run.trouble = { letter, message: data.reason, restart };
  await post(turn, letter, {
    ...run.provenance,
    hops: 0,
    kind: 'command',
    type: RUN_FAILED,
    version: 1,
    data,
    source: run.mediator,
    to: run.mediator,
    target: { stream: '', key: run.key },
  });
}
