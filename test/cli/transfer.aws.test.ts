import { expect, it } from 'vitest';
import { virtualClock } from '../../lib/targets/embedded/virtual-clock.ts';
import { deployOnMoto } from '../targets/aws/harness/suite.ts';
import { order, served, tea } from './support/cli.ts';

const aws = await deployOnMoto({ folder: 'lambdas' });

async function linesOf({ get }) {
  const lines = [];
  for (let cursor = ''; cursor !== null; ) {
    const { body } = await get(`/export${cursor && `?cursor=${cursor}`}`);
    lines.push(...body.lines.filter(({ kind }) => kind !== 'header'));
    cursor = body.cursor;
  }
  return lines;
}

it('moves the local run to a stage, where views fill and nothing runs again', async () => {
  const local = await served({ clock: virtualClock(Date.now() - 60_000) });
  await local.post('/commands/AddProduct', tea);
  const { orderId } = (await local.post('/commands/PlaceOrder', order)).body.result;
  await local.idle();
  const lines = await linesOf(local);

  expect((await aws.post('/import', lines)).body).toEqual({ imported: 9, known: 0 });
  await aws.idle();

  expect(await aws.log('order', orderId)).toEqual(await local.log('order', orderId));
  expect((await aws.get('/views/products/tea')).body).toEqual((await local.get('/views/products/tea')).body);
  expect(await linesOf(aws)).toEqual(lines);
});

it('keeps that a run has ended, also for the next export', async () => {
  const local = await served({ clock: virtualClock(Date.now() - 60_000) });
  await local.post('/commands/AddProduct', tea);
  await local.post('/commands/PlaceManagedOrder', order);
  await local.idle();
  const lines = await linesOf(local);
  const [ended] = lines.filter(({ kind }) => kind === 'ended-run');
  const start = lines.find(({ id }) => id === ended.provenance.causationId);

  expect((await aws.post('/import', [start, ended])).status).toBe(200);
  await aws.idle();

  expect((await aws.get(`/workflows/${ended.workflow}/runs/${ended.key}`)).body.code).toBe('run-expired');
  expect(await linesOf(aws)).toContainEqual(ended);
});

it('refuses to export a stage that has unfinished work, unless told to leave it', async () => {
  await aws.put('/topics/news');
  await aws.put('/subscriptions/reader', { topics: ['news'] });
  await aws.post('/events', { type: 'Note', data: 1, topics: ['news'] });
  await aws.idle();

  // A page ends after five seconds, so on a slow machine the refusal comes on a later page.
  let { body } = await aws.get('/export');
  while (body.cursor) ({ body } = await aws.get(`/export?cursor=${body.cursor}`));
  expect(body).toMatchObject({
    code: 'unfinished-work',
    detail: expect.stringContaining('subscription reader'),
  });
  expect((await aws.get('/export?unfinished=leave')).status).toBe(200);
});
