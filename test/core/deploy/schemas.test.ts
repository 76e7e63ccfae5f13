import { defineApp, domain } from 'baton-events';
import { describe, expect, it } from 'vitest';
import * as z from 'zod/mini';
import { beforeDeploy } from '../../../lib/compose/deploy.ts';
import { virtualClock } from '../../../lib/targets/embedded/virtual-clock.ts';
import { run, tempFolder } from '../../support/run.ts';

const event = (type, data, options = {}) =>
  domain('shop').event(type, { stream: 'sale', data, open: true, ...options });
const Seen = event('Seen', z.any());
const shop = (fields?, options?) =>
  defineApp({
    'shop/messages.ts': { Seen, ...(fields && { Sold: event('Sold', z.object(fields), options) }) },
  });
const [text, number] = [{ price: z.string() }, { price: z.number() }];
const second = { version: 2, upcast: { 1: ({ price }) => ({ price: Number(price) }) } };

/** One data folder with no lock, on which `Sold` starts with a price in text. */
async function stage() {
  const folder = { data: tempFolder(), clock: virtualClock() };
  let live = await run(shop(text), folder);
  return {
    store: live.runtime.store,
    async deploy(app) {
      await live.close();
      live = await run(app, folder);
    },
    async publish(type, data = { price: '1' }, more = {}) {
      expect((await live.post('/events', { type, key: 'k', data, ...more })).status).toBe(202);
      await live.idle();
    },
    checkAsOnAws(app, neverStored?) {
      const settings = { ...live.runtime.settings, stopsBeforeDeploy: false };
      return beforeDeploy({ app, plan: live.plan, runtime: { ...live.runtime, settings }, neverStored });
    },
  };
}

describe('a breaking change of a schema', () => {
  it.each([
    ['stored', {}],
    ['delayed', { deliverAt: new Date(virtualClock().now() + 3_600_000).toISOString() }],
  ])('is refused while an event is %s, and goes through with an upcaster', async (_, more) => {
    const { deploy, publish } = await stage();
    await publish('Sold', { price: '1' }, more);
    await expect(deploy(shop(number))).rejects.toMatchObject({
      code: 'unsafe-deploy',
      message: expect.stringMatching(/messages.ts: Sold .*data.price: was string.*`version: 2`.*key "k"/),
    });
    await deploy(shop(number, second));
  });

  it('is free until the first event of that type, whose shape then counts', async () => {
    const { deploy, publish } = await stage();
    await publish('Seen');
    await deploy(shop(number));
    await publish('Sold', { price: 1 });
    await expect(deploy(shop(text))).rejects.toThrow('data.price: was number');
  });

  it('is free in a version that was never stored, if older events are upcast to fit', async () => {
    const { deploy, publish } = await stage();
    await publish('Sold');
    await deploy(shop(number, second));
    await deploy(shop({ price: z.int() }, second));
    await expect(deploy(shop({ ...number, tax: z.int() }, second))).rejects.toThrow('data.tax');
    await deploy(shop(number, second));
    await publish('Sold', { price: 1 });
    await expect(deploy(shop(text))).rejects.toThrow('goes back from version 2 to 1');
  });

  it('is refused when it undoes a safe one, or follows a deploy without the type', async () => {
    const { deploy, publish } = await stage();
    await deploy(shop({ price: z.optional(z.string()) }));
    await publish('Sold', {});
    await deploy(shop());
    await expect(deploy(shop(text))).rejects.toThrow('data.price: is now required');
  });

  it('on AWS needs a forced lock, which does not excuse an event that is found', async () => {
    const { publish, checkAsOnAws } = await stage();
    await expect(checkAsOnAws(shop(number), ['Seen'])).rejects.toThrow('baton check --update --force');
    await checkAsOnAws(shop(number), ['Sold']);
    await publish('Sold');
    await expect(checkAsOnAws(shop(number), ['Sold'])).rejects.toThrow('One is stored for key "k"');
  });

  it('is refused from the second deploy on a store that had no schemas', async () => {
    const { deploy, publish, store } = await stage();
    await publish('Sold');
    await store.write([{ delete: { pk: 'registry#deploy', sk: 'schemas' } }]);
    await deploy(shop({ price: z.string().check(z.minLength(1)) }));
    await expect(deploy(shop(number))).rejects.toThrow('data.price');
  });
});

it('starts an app with a schema that has no JSON Schema', async () => {
  const { deploy, publish } = await stage();
  await deploy(shop({ ...text, count: z._default(z.coerce.bigint(), 1n) }));
  await publish('Seen');
});

describe("a change of an event's key", () => {
  const fields = { price: z.string(), till: z.string() };
  const sale = { price: '1', till: 'k' };
  async function withSale(key) {
    const staged = await stage();
    await staged.deploy(shop(fields, { key }));
    await staged.publish('Sold', sale);
    return staged;
  }

  it.each([
    ['another field', 'till', 'price'],
    ['another function', ({ till }) => till, ({ till }) => till.toUpperCase()],
    ['a field, where the sender gave it', undefined, 'price'],
  ])('to %s is refused, because it would split the logs', async (_, before, after) => {
    const { deploy } = await withSale(before);

    await expect(deploy(shop(fields, { key: after }))).rejects.toMatchObject({
      code: 'unsafe-deploy',
      message: expect.stringMatching(/messages.ts: Sold .*stored for key "k".*`version: 2`/),
    });
    await deploy(shop(fields, { key: after, version: 2, upcast: { 1: (old) => old } }));
  });

  it('is free if every stored event keeps its key, or none is stored', async () => {
    const { deploy, publish } = await stage();
    await deploy(shop(fields, { key: 'price' }));
    await deploy(shop(fields, { key: 'till' }));
    await publish('Sold', sale);

    await expect(deploy(shop(fields, { key: ({ till }) => till }))).resolves.toBeUndefined();
    await expect(deploy(shop(fields))).resolves.toBeUndefined();
  });
});
