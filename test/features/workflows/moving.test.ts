import { describe, expect, it } from 'vitest';
import * as z from 'zod/mini';
import { defineApp, domain, processor, retired, workflow } from '../../../lib/index.ts';
import { exported } from '../../support/erasing.ts';
import { run, tempFolder } from '../../support/run.ts';

const yard = domain('yard');
const ofJob = { key: 'id', data: z.object({ id: z.string() }), open: true };
const Booked = yard.event('Booked', { ...ofJob, stream: 'job' });
const Paid = yard.event('Paid', { ...ofJob, stream: 'job' });
const Ship = yard.command('Ship', ofJob);
const Pack = yard.command('Pack', ofJob);

function yardApp(options = {}, more = {}) {
  const keys: string[] = [];
  const packing = workflow({
    name: 'packing',
    input: ofJob.data,
    steps: (flow) => flow.send('pack', Pack, ({ input }) => input),
  });
  const job = workflow({
    name: 'job',
    on: Booked,
    steps: (flow) =>
      flow
        .waitFor('paid', Paid, { seconds: 60 })
        .call('packed', packing, ({ input }) => input)
        .send('ship', Ship, ({ input }) => input),
    ...options,
  });
  const dock = processor({ on: [Ship, Pack], handle: ({ id }) => void keys.push(id) });
  const files = Object.entries({ job, packing, dock, ...more }).map(([name, one]) => [
    `yard/${name}.ts`,
    { default: one },
  ]);
  return { keys, app: defineApp({ 'yard/messages.ts': { Booked, Paid }, ...Object.fromEntries(files) }) };
}

async function bookAndPay(baton) {
  await baton.publish(Booked, { id: 'a' });
  await baton.advance(1);
  await baton.publish(Paid, { id: 'a' });
}

async function moved(from, app) {
  const baton = await run(app, { clock: from.clock });
  expect((await baton.post('/import', await exported(from))).status).toBe(200);
  await baton.advance(1);
  return baton;
}

describe('after an export and an import', () => {
  it.each([
    ['has ended', {}],
    ['has expired', { keep: { days: 1 } }],
  ])('a key whose run %s starts no other, also after a second move', async (_, options) => {
    const { app, keys } = yardApp(options);
    const first = await run(app);
    await bookAndPay(first);
    await first.advance(3 * 86_400);
    const third = await moved(await moved(first, app), app);
    await bookAndPay(third);
    expect(keys).toHaveLength(2);
    expect((await third.get('/workflows/job/runs/a')).body).toMatchObject({
      code: 'run-expired',
      detail: expect.stringContaining('ended as succeeded'),
    });
    expect(await third.incidents()).toEqual([]);
  });

  it("the next run of a key does not use the ids of the earlier runs' commands", async () => {
    const { app, keys } = yardApp({ startAgain: true });
    const first = await run(app);
    await bookAndPay(first);
    await bookAndPay(first);
    const second = await moved(first, app);
    await bookAndPay(second);
    expect(new Set(keys).size).toBe(6);
    expect((await second.get('/workflows/job/runs/a')).body.status).toBe('succeeded');
  });
});

describe("a change of a workflow's name", () => {
  async function renamed(work, more?) {
    const data = tempFolder();
    const first = await run(yardApp().app, { data });
    await work(first);
    await first.close();
    return run(yardApp({ name: 'order' }, more).app, { data, clock: first.clock });
  }

  const refusal = { code: 'unsafe-deploy', message: expect.stringContaining('from job to order') };

  it('is refused if a message waits for its run', async () => {
    await expect(renamed((baton) => baton.publish(Paid, { id: 'a' }))).rejects.toMatchObject(refusal);
  });

  it('is refused if a run has ended, unless that is given up', async () => {
    await expect(renamed(bookAndPay)).rejects.toMatchObject(refusal);
    const baton = await renamed(bookAndPay, { retired: retired({ subscriber: 'yard.job' }) });
    expect((await baton.get('/workflows/order/runs')).status).toBe(200);
  });

  it('is refused if an ended run was imported', async () => {
    const earlier = await run(yardApp().app);
    await bookAndPay(earlier);
    const lines = await exported(earlier);
    await expect(renamed((baton) => baton.post('/import', lines))).rejects.toMatchObject(refusal);
  });

  it('is allowed if the workflow has done nothing', async () => {
    const baton = await renamed(() => {});
    await bookAndPay(baton);
    expect((await baton.get('/workflows/order/runs/a')).body.status).toBe('succeeded');
  });
});
