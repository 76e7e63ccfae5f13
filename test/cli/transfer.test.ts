import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, vi } from 'vitest';
import { virtualClock } from '../../lib/targets/embedded/virtual-clock.ts';
import { tempFolder } from '../support/run.ts';
import { order, served, tea } from './support/cli.ts';

type Served = Awaited<ReturnType<typeof served>>;

const price = (cents: number, id: string) => ({
  type: 'PriceChanged',
  id,
  data: { symbol: 'Zoë/#7', cents },
});
const placeOrder = (app: Served) => app.post('/commands/PlaceOrder', order, { 'idempotency-key': 'first' });
const sendBasket = (app: Served) =>
  app.post('/baskets', 'A,BUY,MSFT,420 SHARES\nB,BUY,MSFT,lots', {
    'content-type': 'text/csv',
    'idempotency-key': 'b',
  });

async function exportOf(app: Served, ...options: string[]) {
  const file = join(tempFolder(), 'export.jsonl');
  const { code, err } = await app.baton(['export', file, ...options]);
  expect(code).toBe(0);
  return { file, err, lines: readFileSync(file, 'utf8').trimEnd().split('\n') };
}

/** Every log and view, as readers see them. */
async function contentsOf({ get, log }: Served) {
  const contents = { news: (await get('/topics/news/events?limit=1000')).body.events };
  for (const stream of (await get('/app')).body.streams)
    for (const { key } of (await get(`/logs/${stream}?limit=1000`)).body.logs)
      contents[`${stream}/${key}`] = await log(stream, key);
  for (const { name } of (await get('/views')).body.views)
    contents[name] = (await get(`/views/${name}?limit=1000`)).body.items;
  return contents;
}

it.each(['direct', 'bus'] as const)(
  'brings back logs, views and ids, and runs nothing again (%s)',
  async (fanOut) => {
    const send = vi.fn(async () => {});
    const clock = virtualClock();
    // The target is older than the events, so their age alone keeps no processor from them.
    const target = await served({ clock, fanOut, services: { mailer: { send } } });
    const source = await served({ clock });
    await source.advance(10);
    await source.post('/commands/AddProduct', tea);
    const placed = await placeOrder(source);
    await source.advance(10);
    await source.post('/commands/PlaceManagedOrder', order);
    await source.put('/topics/news', { partitions: 2 });
    await source.post('/events', { ...price(1, 'p1'), topics: ['news'] });
    const later = { ...price(2, 'p2'), deliverAt: new Date(clock.now() + 60_000).toISOString() };
    await source.post('/events', later);
    await sendBasket(source);
    await source.idle();

    const { file, err } = await exportOf(source, '--leave-unfinished');
    expect(err).toContain('1 open incident');
    const { imported } = (await target.baton(['import', file, '--json'])).json();
    expect((await target.baton(['import', file, '--json'])).json()).toEqual({ imported: 0, known: imported });
    expect((await placeOrder(target)).body).toEqual(placed.body);
    expect((await sendBasket(target)).status).toBe(202);
    const again = await target.post('/events', [{ ...price(1, 'p1'), topics: ['news'] }, later]);
    expect(again.body.events).toMatchObject([{ duplicate: true }, { duplicate: true }]);
    await target.baton(['reconcile']);

    const contents = await contentsOf(source);
    expect(contents).toMatchObject({ news: [{ id: 'p1' }], products: [{ value: { stock: 6 } }] });
    expect(await contentsOf(target)).toEqual(contents);
    expect(send).not.toHaveBeenCalled();
    expect((await target.baton(['flow', placed.body.result.orderId])).out).toMatch(/OrderCreated.*finished/s);
    expect((await target.get('/incidents')).body.incidents).toEqual([]);

    await target.advance(60);
    expect((await target.log('price', 'Zoë/#7')).map(({ id }) => id)).toEqual(['p1', 'p2']);
    await target.post('/commands/PlaceOrder', order);
    await target.idle();
    expect(send).toHaveBeenCalledTimes(3);
    expect((await target.get('/views/products/tea')).body.value.stock).toBe(4);
  },
);

it('pages through long logs and large events, and resumes an import that broke off', async () => {
  const [source, target] = [await served(), await served()];
  await source.put('/topics/news', { partitions: 2 });
  const note = (key: string, data: unknown) => ({ type: 'Note', key, topics: ['news'], data });
  await source.post(
    '/events',
    Array.from({ length: 1000 }, (_, n) => note('long', n)),
  );
  for (const key of 'abcd') await source.post('/events', note(key, key.repeat(900_000)));
  await source.post(
    '/events',
    Array.from({ length: 30 }, (_, n) => note(`k${n}`, n)),
  );
  const { file, lines } = await exportOf(source);
  const events = (all: string[]) => all.filter((line) => line.startsWith('{"kind":"event"'));
  expect(new Set(events(lines)).size).toBe(1034);

  const broken = await target.baton(['import', '-'], { input: lines.slice(0, 600).join('\n') });
  expect(broken).toMatchObject({ code: 1, err: expect.stringContaining('cut short') });
  const { imported, known } = (await target.baton(['import', file, '--json'])).json();
  expect([known > 0, imported + known]).toEqual([true, 1034]);
  expect(events((await exportOf(target)).lines).sort()).toEqual(events(lines).sort());
});

it('refuses a file that is cut short or has a gap, a log that differs, and to replace a file unasked', async () => {
  const [source, target] = [await served(), await served()];
  await source.post('/events', [price(1, 'p1'), price(2, 'p2')]);
  const { file, lines } = await exportOf(source);
  const refusal = async (kept: string[]) => {
    writeFileSync(file, kept.join('\n'));
    return (await target.baton(['import', file])).err;
  };

  expect(await refusal(lines.slice(0, -1))).toContain('cut short');
  expect(await refusal(lines.filter((line) => !line.includes('"p1"')))).toContain('event 1 must come next');
  expect(await target.log('price', 'Zoë/#7')).toEqual([]);
  await target.post('/events', price(3, 'p3'));
  expect(await refusal(lines)).toContain('this store has another event there');
  expect((await source.baton(['export', file])).code).toBe(2);
});
