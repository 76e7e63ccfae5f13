import { domain, processor, projection, query, route, workflow } from 'baton-events';
import { spec, testApp } from 'baton-events/testing';
import { expect, it, onTestFinished, vi } from 'vitest';
import * as z from 'zod/mini';
import { Ordered } from '../../behaviour/signed-in/cafe/messages.ts';
import { cafeAnd } from './cafe.ts';

const yes = async () => true;
const data = z.object({});
const Wave = domain('cafe').command('Wave', { data, allow: yes });
const waving = processor({ on: [Wave], handle: () => Wave.reply('hello') });

const careless = cafeAnd(
  waving,
  query({ name: 'Hours', data, result: z.number(), reads: {}, allow: yes, handle: () => 8 }),
  projection({ name: 'seen', on: [Ordered], initial: {}, evolve: (_, { data }) => data, visible: yes }),
  route({ method: 'GET', path: '/me/tables/{table}', allow: yes, handle: () => ({ reply: 'free' }) }),
  workflow({
    name: 'rating',
    on: Ordered,
    steps: (flow) => flow.ask('stars', { title: 'Rate it', answer: data, seconds: 60, allow: yes }),
  }),
);

it.each([
  ['command Wave', 'allow', (me) => me.post('/me/commands/Wave', {}), { status: 403 }],
  ['query Hours', 'allow', (me) => me.post('/me/queries/Hours', {}), { status: 403 }],
  ['view seen', 'visible', (me) => me.get('/me/views/seen'), { body: { items: [] } }],
  ['view seen', 'visible', (me) => me.get('/me/views/seen/a'), { status: 404 }],
  ['route GET /me/tables/{table}', 'allow', (me) => me.get('/me/tables/7'), { status: 403 }],
  ['step stars of workflow rating', 'allow', (me) => me.get('/me/tasks'), { body: { tasks: [] } }],
])('denies %s, whose `%s` returns a promise, and logs why once', async (declaration, rule, call, denied) => {
  const app = await testApp(careless);
  onTestFinished(() => app.close());
  await app.publish(Ordered, { id: 'a', customer: 'ada', drink: 'tea', cents: 300 });
  for (const id of ['ada', 'bob']) expect(await call(app.as({ id }))).toMatchObject(denied);
  const message = expect.stringContaining(`\`${rule}\` of ${declaration} returned a promise`);
  expect(app.reports).toEqual([{ what: 'rule-returned-promise', declaration, message }]);
});

it('prints the same line in a spec', async () => {
  const printed = vi.spyOn(console, 'error').mockImplementation(() => {});
  onTestFinished(() => printed.mockRestore());
  await spec(waving).as({ id: 'ada' }).when(Wave({})).thenRefuses('not-allowed');
  expect(printed.mock.calls).toEqual([[expect.stringContaining('command Wave returned a promise')]]);
});

it('lists the other tasks if the `allow` of one throws, and logs why', async () => {
  const allow = (_, { drink }) => ({ tea: { isRated: true } })[drink].isRated;
  const stars = { title: 'Rate it', answer: data, seconds: 60, data: ({ input }) => input, allow };
  const rating = workflow({ name: 'rating', on: Ordered, steps: (flow) => flow.ask('stars', stars) });
  const app = await testApp(cafeAnd(rating));
  onTestFinished(() => app.close());
  for (const drink of ['mate', 'tea'])
    await app.publish(Ordered, { id: drink, customer: 'ada', drink, cents: 300 });
  const { tasks } = (await app.as({ id: 'ada' }).get('/me/tasks')).body;
  expect(tasks.map(({ data }) => data.drink)).toEqual(['tea']);
  expect(app.reports).toMatchObject([{ what: 'rule-threw', declaration: 'step stars of workflow rating' }]);
});
