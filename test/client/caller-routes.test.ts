import { expect, it } from 'vitest';
import { connectAsCaller } from '../../lib/client/index.ts';
import { runCafe } from '../features/callers/cafe.ts';
import { httpTo } from '../support/run.ts';

async function signedIn() {
  const { baton, issuer } = await runCafe();
  const fetch = (request: Request) => baton.api(request, { actor: 'test' });
  const as = (sub: string) =>
    connectAsCaller({ url: 'http://127.0.0.1', fetch, token: () => issuer.token({ sub }) });
  return { baton, service: httpTo(fetch), ada: as('ada'), ben: as('ben') };
}

const order = (id: string, cents: number) => ({ id, customer: 'ada', drink: 'tea', cents });

it('sends commands, and reads them back through views and queries', async () => {
  const { ada, ben } = await signedIn();
  expect(await ada.request('Order', order('50%/a?', 100))).toEqual({ drink: 'tea' });
  await ada.request('Order', order('b', 200));
  const { correlationId } = await ada.send('Order', order('c', 300));
  expect(await ada.reply('Order', correlationId)).toEqual({ drink: 'tea' });
  await expect(ada.request('Order', order('c', 1))).rejects.toMatchObject({ code: 'taken' });

  expect(await ada.query('Spent', { customer: 'ada' })).toBe(600);
  expect(await ada.get('orders', '50%/a?')).toMatchObject({ cents: 100 });
  expect(await ben.get('orders', 'b')).toBeUndefined();
  expect((await ada.find('tips')).items).toEqual([]);
  const search = { where: { cents: { gt: 100 } }, sort: 'cents', descending: true, limit: 1 };
  const first = await ada.find('orders', search);
  const second = await ada.find('orders', { ...search, cursor: first.cursor });
  expect([first, second]).toMatchObject([{ items: [{ key: 'c' }] }, { items: [{ key: 'b' }], cursor: null }]);
  expect(await ada.call('GET', '/views/orders/b')).toMatchObject({ key: 'b' });
});

it('lists and answers tasks', async () => {
  const { baton, service, ada, ben } = await signedIn();
  await service.post('/events', [{ type: 'Complained', data: { id: 'a', customer: 'ada' } }]);
  await baton.idle();
  expect(await ben.tasks()).toEqual({ tasks: [], cursor: null });
  const [task] = (await ada.tasks({ limit: 1 })).tasks;
  expect(task).toMatchObject({
    title: 'Choose a remedy',
    deadline: expect.any(String),
    schema: { type: 'object' },
  });
  expect(await ada.answer(task.id, { refund: true })).toMatchObject({ id: task.id });
  expect((await ada.tasks()).tasks).toEqual([]);
});
