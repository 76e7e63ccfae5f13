import { expect, it } from 'vitest';
import { Do, jobApp, runJob, undone, what } from './support.ts';

const steps = (flow) =>
  flow
    .send('book', Do, what('book'), undone)
    .send('pay', Do, what('pay'), undone)
    .send('ship', Do, what('ship'));

it('links a run and its incidents, and says truly what each discard leads to', async () => {
  const job = await runJob(jobApp(steps));
  job.breaks.add('ship').add('undo pay');
  job.refuses.add('undo book');
  await job.start();
  async function held(step, ifDiscarded) {
    const [incident] = await job.incidents();
    expect(incident.ifDiscarded).toBe(ifDiscarded);
    expect(incident.run).toEqual({ workflow: 'job', key: 'k', step });
    expect((await job.status()).incidents).toEqual([{ id: incident.id, step }]);
  }

  await held(
    'ship',
    'Step ship is refused, so the whole run fails. It then sends Do to undo pay, Do to undo book.',
  );
  expect((await job.status()).compensating).toBeUndefined();
  await job.resolve('discard');

  await held(
    'pay',
    'Do is never carried out, so what step pay did is not undone. The run goes on compensating without it.',
  );
  expect(await job.status()).toMatchObject({ status: 'running', compensating: true });
  expect((await job.post('/workflows/job/cancel', { key: 'k' })).body.earlierReason).toContain('Step ship');
  await job.resolve('discard');

  await held(
    undefined,
    'The run ends as failed. What it has done stays done, so these are left out: Do to undo book.',
  );
  await job.resolve('discard');
  expect(await job.status()).toMatchObject({ status: 'failed', incidents: [] });
  expect(job.done).toEqual(['book', 'pay']);
});

it('lists runs with their last step, and with their results if asked', async () => {
  const job = await runJob(jobApp((flow) => steps(flow).returns(({ input }) => input)));
  await job.start({ placed: false }, 'small');
  await job.advance({ seconds: 1 });
  await job.start('x'.repeat(2000), 'large');
  expect((await job.get('/workflows/job/runs?results=true')).body.runs).toMatchObject([
    { key: 'large', resultOmitted: true },
    { key: 'small', lastStep: 'ship', result: { placed: false } },
  ]);
});

function throwingUntilFixed() {
  const code = { isFixed: false };
  function pay() {
    if (!code.isFixed) throw new Error('No amount');
    return { what: 'pay' };
  }
  return { code, app: jobApp((flow) => flow.send('pay', Do, pay)) };
}

it("says whether a run got past its own incident's place after a retry", async () => {
  const { code, app } = throwingUntilFixed();
  const job = await runJob(app);
  const aftermathOf = async ({ id }) => (await job.get(`/incidents/${id}`)).body.aftermath;
  await job.start();
  const [first] = await job.incidents();
  await job.resolve('retry');
  const [second] = await job.incidents();
  expect(await aftermathOf(first)).toEqual({ state: 'failed', incident: second.id });
  code.isFixed = true;
  await job.resolve('retry');
  expect(await aftermathOf(second)).toEqual({ state: 'passed' });
});

it("refuses new data for a run's own incident, which the run would not see", async () => {
  const job = await runJob(throwingUntilFixed().app);
  await job.start();
  const before = await job.incidents();
  expect(await job.resolve('retry', { data: { amount: 5 } })).toMatchObject({
    status: 400,
    body: { detail: expect.stringContaining('cancel the run') },
  });
  expect(await job.incidents()).toEqual(before);
});
