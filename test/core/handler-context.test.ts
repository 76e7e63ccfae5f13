import { expect, it } from 'vitest';
import { noteAll, notesApp } from '../support/notes.ts';
import { run } from '../support/run.ts';

it('gives a handler that spreads its context all of it, with a signal that fires at the deadline', async () => {
  const copied = [];
  const baton = await run(
    notesApp({ handle: (_, context) => new Promise(() => copied.push({ ...context })) }),
  );
  await noteAll(baton, 'A1');
  await expect.poll(() => copied).toHaveLength(1);
  const [{ idempotencyKey, attempt, now, signal }] = copied;

  expect([typeof idempotencyKey, attempt, now().getTime()]).toEqual(['string', 1, baton.clock.now()]);
  expect(signal.aborted).toBe(false);
  baton.clock.set(baton.clock.now() + 30_000);
  expect(signal.reason).toMatchObject({ status: 504 });
  baton.clock.set(baton.clock.now() + 1000);
});
