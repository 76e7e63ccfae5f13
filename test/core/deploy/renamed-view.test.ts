import { expect, it } from 'vitest';
import * as z from 'zod/mini';
import { BadEvent, defineApp, domain, projection, retired } from '../../../lib/index.ts';
import { exported } from '../../support/erasing.ts';
import { run, tempFolder } from '../../support/run.ts';

const till = domain('till');
const data = z.object({ id: z.string(), cents: z.number() });
const Paid = till.event('Paid', { stream: 'bill', key: 'id', data, open: true });

function appOf(file, { most = Infinity, formerly = undefined } = {}, more = {}) {
  function evolve(sum, { data: { cents } }) {
    if (cents > most) throw new BadEvent('Too much');
    return sum + cents;
  }
  const view = projection({ name: 'total', on: [Paid], initial: 0, evolve, formerly });
  return defineApp({ 'till/messages.ts': { Paid }, [`till/${file}.ts`]: { default: view }, ...more });
}

/** Returns a function that starts the next version of the app. */
async function afterPaying(cents) {
  const folder = tempFolder();
  const first = await run(appOf('total', { most: 1000 }), { data: folder });
  await first.publish(Paid, { id: 'a', cents });
  for (const { id } of await first.incidents())
    await first.post(`/incidents/${id}/retry`, { data: { id: 'a', cents: 500 } });
  await first.idle();
  await first.close();
  return async (app) => {
    const baton = await run(app, { data: folder, clock: first.clock });
    await baton.advance(600);
    return (await baton.get('/views/total/a')).body;
  };
}

it("refuses to rename a projection's file without `formerly` if its corrections would be lost", async () => {
  const totalIn = await afterPaying(50_000);
  await expect(totalIn(appOf('totals'))).rejects.toMatchObject({
    code: 'unsafe-deploy',
    message: expect.stringContaining("formerly: 'till.total'"),
  });
  expect(await totalIn(appOf('totals', { formerly: 'till.total' }))).toMatchObject({ value: 500 });
});

it('lets the corrections be given up', async () => {
  const more = { 'till/retired.ts': { default: retired({ subscriber: 'till.total' }) } };
  expect(await (await afterPaying(50_000))(appOf('totals', {}, more))).toMatchObject({ value: 50_000 });
});

it('needs no `formerly` for a projection that has no corrections', async () => {
  expect(await (await afterPaying(7))(appOf('totals'))).toMatchObject({ value: 7 });
});

it('keeps the corrections that an import has brought, through a second move and a rename', async () => {
  let baton = await run(appOf('total', { most: 1000 }));
  await baton.publish(Paid, { id: 'a', cents: 50_000 });
  const [{ id }] = await baton.incidents();
  await baton.post(`/incidents/${id}/retry`, { data: { id: 'a', cents: 500 } });
  await baton.idle();
  const folder = tempFolder();
  for (const data of [undefined, folder]) {
    const lines = await exported(baton);
    baton = await run(appOf('total'), { data, clock: baton.clock });
    await baton.post('/import', lines);
    await baton.idle();
  }
  expect((await baton.get('/views/total/a')).body.value).toBe(500);
  await baton.close();
  await expect(run(appOf('totals'), { data: folder })).rejects.toMatchObject({ code: 'unsafe-deploy' });
});
