import { expect, it } from 'vitest';
import { deployOnMoto } from './harness/suite.ts';
import { createWorld } from './harness/world.ts';

const SHOP = { account: '111111111111', region: 'eu-west-1' };
const LOYALTY = { account: '222222222222', region: 'us-west-2' };
const folder = (name: string) => `test/targets/aws/apps/${name}`;

const world = createWorld();
const deploy = (options) => deployOnMoto({ stage: 'prod', ...options }, undefined, undefined, world);
const shop = await deploy({
  folder: folder('shop'),
  name: 'shop',
  env: SHOP,
  apps: { loyalty: LOYALTY, audit: LOYALTY },
});
const loyalty = await deploy({
  folder: folder('loyalty-cards'),
  name: 'loyalty',
  env: LOYALTY,
  apps: { shop: SHOP },
});
const withCards = await shop.synthesize({ folder: folder('shop-cards') });

it("gives both kinds of view the owner's order of a type that is shared later, in a short log and a long one", async () => {
  const numbers = (length) => Array.from({ length }, (_, n) => String(n));
  const logs = { short: numbers(4), long: numbers(300) };
  for (const [orderId, texts] of Object.entries(logs)) {
    const events = texts.map((text, n) =>
      n % 2
        ? { type: 'OrderNoted', data: { orderId, text } }
        : { type: 'CardCharged', data: { orderId, card: text } },
    );
    expect((await shop.post('/events', events)).status).toBe(202);
  }
  const rowOf = async (view, key) => (await loyalty.get(`/views/${view}/${key}`)).body.value;
  await shop.advance(5);
  await loyalty.idle();
  expect(await rowOf('trail', 'short')).toEqual(['1', '3']);

  await shop.deploy(withCards);
  for (let minutes = 0; minutes < 8; minutes++) await shop.advance(60);
  await loyalty.idle();

  expect((await loyalty.log('shop.order', 'short')).map(({ data }) => data.text ?? data.card).join('')).toBe(
    '1302',
  );
  for (const [key, texts] of Object.entries(logs))
    expect([await rowOf('trail', key), await rowOf('across', key)]).toEqual([texts, texts]);
  expect((await loyalty.get('/incidents')).body.incidents).toEqual([]);
}, 120_000);
