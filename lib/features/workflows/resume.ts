import { compensateCalled } from './compensate.ts';
import { restart } from './execution.ts';
import { replyTo } from './letters.ts';
import type { OpenStep } from './run.ts';
import { end, endStep, fail, isFull, type Turn } from './turn.ts';
import { moveTask } from './wait-steps.ts';

/** Acts on a person's decision about the run's incident. */
export async function resume(turn: Turn): Promise<void> {
  const { run } = turn;
  const { trouble } = run;
  const reply = trouble && (await replyTo(turn, run.mediator, trouble.letter));
  if (!reply) return;
  if ('result' in reply) {
    run.trouble = undefined;
    if (trouble.restart && !run.failure) restart(turn);
    return;
  }
  fail(run, trouble.message);
  for (const [name, open] of Object.entries(run.open)) {
    // The trouble stays, so the next turn reads the same decision and closes the rest.
    if (isFull(turn)) return;
    await abandon(turn, open);
    delete run.open[name];
  }
  if (run.undoing) await abandon(turn, run.undoing);
  run.undoing = undefined;
  run.trouble = undefined;
  end(turn, 'failed');
}

async function abandon(turn: Turn, open: OpenStep): Promise<void> {
  if (open.record.task) await moveTask(turn, open);
  if (open.record.kind === 'call') await compensateCalled(turn, open);
  await endStep(turn, open, { status: 'cancelled' });
}
