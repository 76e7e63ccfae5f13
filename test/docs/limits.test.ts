import { testApp } from 'baton-events/testing';
import { expect, it, onTestFinished, vi } from 'vitest';
import { ContactChanged } from './recipes/lambdas/contacts/sync.ts';
import { ExportRendered } from './recipes/lambdas/exports/render.ts';

async function start(services = {}, name = 'recipes') {
  const app = await testApp(new URL(`./${name}/lambdas`, import.meta.url), { services });
  onTestFinished(app.close);
  return app;
}

const many = (count: number, type: string, dataOf: (id: string) => object) =>
  Array.from({ length: count }, (_, n) => ({ type, data: dataOf(`${n}`) }));

it('sends ten texts a minute', async () => {
  const app = await start({}, 'texts');
  await app.post(
    '/events',
    many(25, 'TextQueued', (to) => ({ to, text: 'Hello' })),
  );
  const sent = [];
  for (const seconds of [59, 60, 4]) {
    await app.advance({ seconds });
    sent.push(app.logged.length);
  }
  expect(sent).toEqual([10, 20, 25]);
});

it("keeps to the CRM's limit, and stops all calls when it says so", async () => {
  const busy = new Response(null, { status: 429, headers: { 'retry-after': '120' } });
  const crm = vi.spyOn(globalThis, 'fetch').mockImplementation(async () => new Response());
  onTestFinished(() => crm.mockRestore());
  crm.mockResolvedValueOnce(busy);
  const app = await start();
  await app.publish(ContactChanged, { id: 'first', email: 'a@example.com' });
  await app.post(
    '/events',
    many(120, 'ContactChanged', (id) => ({ id, email: 'a@example.com' })),
  );
  const calls = [];
  for (const seconds of [119, 2, 61]) {
    await app.advance({ seconds });
    calls.push(crm.mock.calls.length);
  }
  expect(calls).toEqual([1, 101, 122]);
  expect(await app.incidents()).toEqual([]);
});

it("renders one tenant's export while another has used up its hour", async () => {
  const app = await start({ renderer: { render: async () => {} } });
  await app.post('/events', [
    ...many(60, 'ExportRequested', (id) => ({ id, tenantId: 'big' })),
    { type: 'ExportRequested', data: { id: 'only', tenantId: 'small' } },
  ]);
  await app.settle();
  const tenants = (await app.events(ExportRendered)).map(({ data }) => data.tenantId);
  expect(tenants.sort()).toEqual([...Array(50).fill('big'), 'small']);
});
