// An answer to the machine is usually stored with its update, so that the relay can repeat it after a crash. That costs the
// token's bytes in the run, a record in the stream and a second invocation. The commonest answer needs none of that,
// because it follows from replies that are stored already, and so can be given before the update is stored.
//
// If that update is lost, the run still has the open step, and the machine's next task wakes it. Each update polls the open
// steps before it begins another, so it ends this one as the lost update did, unless the run has failed in between.
import { answerTask } from '../runs/machine-calls.ts';
import type { Run } from '../runs/stored.ts';
import type { RunUpdate } from '../runs/update.ts';
import { PAGE } from '../steps/results.ts';

/** The update waits no longer for the machine. It then stores the answer, like any other. */
const MAX_WAIT_MS = 250;

/** Answers the tasks of the steps that this update has ended well, and drops their tokens from the run. */
export async function answerAhead(update: RunUpdate, before: Run): Promise<void> {
  const { run } = update;
  // No task follows the last answer, and an execution should not end before its run, so that answer waits for the write.
  if (run.endedAt !== undefined || run.failure || run.trouble) return;
  const ended = Object.entries(before.open).filter(
    ([name, { letters }]) =>
      run.left[name] === null && letters && letters.posted === letters.count && letters.count <= PAGE,
  );
  await Promise.all(
    ended.map(async ([name]) => {
      const tokens = run.tokens[name];
      if (tokens && (await areAnswered(update, tokens))) delete run.tokens[name];
    }),
  );
}

/** A failure is not reported here, because the stored answer then meets it too. */
function areAnswered(update: RunUpdate, tokens: readonly string[]): Promise<boolean> {
  const { runtime, run } = update;
  return new Promise((resolve) => {
    const cancel = runtime.clock.after(MAX_WAIT_MS, () => resolve(false));
    Promise.all(tokens.map((token) => answerTask(update, { kind: 'answer', token, lap: run.lap })))
      .then(
        () => resolve(true),
        () => resolve(false),
      )
      .finally(cancel);
  });
}
