import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { systemClock } from '../../lib/core/ports/clock.ts';
import { serveLocally } from '../../lib/targets/embedded/server.ts';
import { tempFolder } from '../support/run.ts';
import { cli, order, served, tea } from './support/cli.ts';

const json = JSON.stringify;
const price = (cents: number, symbol = 'MSFT') => ({ type: 'PriceChanged', data: { symbol, cents } });

function fileOf(content: string | Buffer) {
  const file = join(tempFolder(), 'events.jsonl');
  writeFileSync(file, content);
  return file;
}

describe('the program', () => {
  it('has help for each file in commands/', async () => {
    const { out } = await cli(['--help']);
    for (const name of readdirSync('lib/cli/commands').map((file) => file.replace('.ts', ''))) {
      expect(out).toContain(`\n  ${name} `);
      expect(await cli([name, '--help'])).toMatchObject({
        code: 0,
        out: expect.stringContaining('Options:'),
      });
    }
  });

  it.each([
    [['nope']],
    [['send']],
    [['start', '--port', 'x']],
    [['tail', 'a', '--since', '2030-02-30T00:00Z']],
  ])('exits with 2 for %j', async (args) => expect((await cli(args)).code).toBe(2));

  it('exits with 3 when nothing answers', async () => {
    const gone = await serveLocally(() => new Response(), 0);
    await gone.close();
    const { code, err } = await cli(['publish', 'A', '{}', '--url', gone.url]);
    expect([code, err]).toEqual([3, expect.stringContaining('baton dev')]);
  });
});

it('sends a command, shows its flow, and tells a refusal', async () => {
  const { baton } = await served();
  const refused = await baton(['send', 'PlaceOrder', json(order), '--json']);
  expect([refused.code, JSON.parse(refused.err).code]).toEqual([1, 'unknown-product']);

  await baton(['send', 'AddProduct', `@${fileOf(json(tea, null, 2))}`]);
  const { result } = (await baton(['send', 'PlaceOrder', '-', '--json'], { input: json(order) })).json();
  const { out } = await baton(['flow', result.orderId]);
  expect(out).toMatch(/^PlaceOrder.*\n└─ OrderCreated.*InventoryUpdated {2}sku\/tea.*\nfinished/s);
  expect((await baton(['flow', 'nothing'])).code).toBe(1);
});

describe('publish --file', () => {
  const events = [price(1, 'A\u2028B'), price(2, 'A\u2028B')];
  const lines = events.map((event) => json(event));

  it.each([
    ['a BOM, CRLF and blank lines', `\ufeff${lines.join('\r\n\r\n')}\r\n`],
    ['no last line end', lines.join('\n')],
    ['an indented array', json(events, null, 2)],
  ])('reads a file with %s', async (_, content) => {
    const { baton, log } = await served();
    expect((await baton(['publish', '--file', fileOf(content), '--json'])).json().published).toBe(2);
    expect((await log('price', 'A\u2028B')).map(({ data }) => data.cents)).toEqual([1, 2]);
  });

  it.each([
    ['{"type":', /line 3 is not valid JSON/],
    [
      '{"type":"PriceChanged","data":{"symbol":"A","cents":12345678901234567890}}',
      /line 3: data.cents: .*exactly/,
    ],
    ['{"type":"PriceChanged","data":{"symbol":"A"}}', /line 3: data.cents/],
  ])('names the line of %s, and stores nothing', async (bad, message) => {
    const { baton, get } = await served();
    const { code, err } = await baton(['publish', '--file', fileOf([...lines, bad].join('\n'))]);
    expect([code, err]).toEqual([1, expect.stringMatching(message)]);
    expect((await get(`/logs/price`)).body.logs).toEqual([]);
  });

  it('says how far it got when a later request is refused', async () => {
    const { baton } = await served();
    const input = [...Array(1000).fill(json(price(1))), json(price(-1))].join('\n');
    expect((await baton(['publish', '--file', '-'], { input })).err).toMatch(
      /line 1001.*up to line 1000 is stored/s,
    );
  });

  it('names the lines that may be stored when a request gets no clear answer', async () => {
    const { api } = await served();
    let requests = 0;
    const { url, close } = await serveLocally(async (request, caller) => {
      const response = await api(request, caller);
      return request.method === 'POST' && ++requests === 2 ? new Response('', { status: 504 }) : response;
    }, 0);
    onTestFinished(close);
    const input = Array(1002)
      .fill(json(price(1)))
      .join('\n');
    expect((await cli(['publish', '--file', '-', '--url', url], { input })).err).toMatch(
      /from line 1001 to line 1002 may or may not be stored.*up to line 1000 is stored/s,
    );
  });
});

it('tails a log and a topic, and keeps escape sequences out of the terminal', async () => {
  const { baton, put } = await served();
  const key = '\x1b[2J\x9b\u202e';
  await put('/topics/news', {});
  const following = baton(['tail', `price/${key}`, '-n', '1']);
  await baton(['publish', 'PriceChanged', json(price(5, key).data), '--topic', 'news']);

  const asText = await following;
  const asJson = await baton(['tail', 'news', '--no-follow', '--json']);
  expect(asText.out).toContain('\\u001b[2J\\u009b\\u202e #1  PriceChanged');
  expect(asJson.json().data.symbol).toBe(key);
  expect(asText.out + asJson.out).toMatch(/^[ -~\n]+$/);
});

it('repairs and discards incidents, and asks before it discards', async () => {
  const { baton, post, idle, log } = await served();
  await post('/baskets', ['A', 'B', 'C'].map((account) => `${account},BUY,MSFT,lots`).join('\n'), {
    'content-type': 'text/csv',
  });
  await idle();
  const [first, second] = (await baton(['incidents', '--json'])).json().incidents;
  expect((await baton(['incidents', 'show', first.id])).out).toContain('lots');

  await baton(['incidents', 'retry', first.id, '--data', json({ ...first.event.data, shares: '7' })]);
  expect((await log('account', first.key)).at(-1)).toMatchObject({
    type: 'TradePlaced',
    data: { shares: 7 },
  });

  expect((await baton(['incidents', 'discard', second.id])).code).toBe(2);
  expect((await baton(['incidents', 'discard', second.id], { answer: 'n' })).code).toBe(2);
  expect((await baton(['incidents', 'causes', '--json'])).json().causes).toMatchObject([{ count: 2 }]);
  expect((await baton(['incidents', 'discard', second.id], { answer: 'y' })).code).toBe(0);
  expect((await baton(['incidents', 'discard', '--cause', second.cause, '--yes'])).out).toContain(
    '1 incident',
  );
  expect((await baton(['incidents'])).out).toBe('No open incidents.\n');
});

it('answers a task', async () => {
  const { baton, get } = await served();
  const trade = { tradeId: 't1', account: 'A', side: 'BUY', symbol: 'MSFT', shares: 150_000 };
  await baton(['send', 'SubmitTrade', json(trade)]);
  const [{ id }] = (await baton(['tasks', '--json'])).json().tasks;

  expect((await baton(['tasks', 'answer', id, '{"approved":true}'])).code).toBe(0);
  expect((await get('/workflows/approved-trade/runs/t1')).body.status).toBe('succeeded');
  expect((await baton(['tasks', 'answer', id, '{"approved":false}'])).code).toBe(1);
});

it('says what a rebuild is doing while it waits', async () => {
  const { baton, post, get } = await served({ clock: systemClock as never });
  await baton(['send', 'AddProduct', json(tea)]);
  await post('/subscribers/orders.views.products/pause');
  const rebuilding = baton(['rebuild', 'products']);
  const rebuildOf = async () =>
    (await get('/views')).body.views.find(({ name }) => name === 'products').rebuild;
  await expect.poll(rebuildOf).toMatchObject({ state: { phase: 'filling', idle: 1 } });
  await post('/subscribers/orders.views.products/resume');
  expect(await rebuilding).toMatchObject({
    out: 'Rebuilt products.\n',
    err: expect.stringContaining('products: applying the events\n'),
  });
});

it('rebuilds, reconciles, and replays only when told to', async () => {
  const send = vi.fn(async () => {});
  const { baton, get } = await served({ clock: systemClock as never, services: { mailer: { send } } });
  await baton(['send', 'AddProduct', json(tea)]);
  await baton(['send', 'PlaceOrder', json(order)]);

  expect((await baton(['rebuild', 'products'])).out).toBe('Rebuilt products.\n');
  expect((await get('/views/products/tea')).body.value.stock).toBe(8);
  expect((await baton(['reconcile', '--json'])).json().status).toBe('succeeded');

  const replay = ['replay', 'orders.notification', '--since', '1h'];
  expect(await baton(replay)).toMatchObject({ code: 2, err: expect.stringContaining('3 events in 1 log') });
  expect(send).toHaveBeenCalledTimes(3);
  await baton([...replay, '--yes']);
  expect(send).toHaveBeenCalledTimes(6);
});
