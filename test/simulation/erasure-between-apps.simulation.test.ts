import { domain, processor, projection, remote, share, topic } from 'baton-events';
import { simulate } from 'baton-events/testing';
import { expect, it } from 'vitest';
import * as z from 'zod/mini';
import { appOf } from '../features/remotes/apps.ts';

const sale = {
  key: 'id',
  data: z.object({ id: z.string(), who: z.string(), phone: z.string() }),
  personal: { subject: 'who', erase: (data) => ({ ...data, phone: '' }) },
};
const Sold = domain('orders').event('Sold', { ...sale, stream: 'sale' });
const Greeted = domain('cards').event('Greeted', { ...sale, stream: 'card' });

const shop = appOf({ 'orders/share.ts': share({ events: [Sold], with: ['club'] }) });
const club = appOf({
  'cards/shop.ts': remote({ app: 'shop', events: [Sold], sameSubjects: true }),
  'cards/greet.ts': processor({ on: [Sold], emits: [Greeted], handle: ({ data }) => Greeted(data) }),
  'cards/phones.ts': projection({
    name: 'phones',
    on: [Sold],
    key: ({ data }) => data.who,
    initial: [],
    evolve: (all, { data }) => [...all, data.phone].sort(),
  }),
  'cards/feed.ts': topic({ name: 'sales', on: [Sold] }),
  'cards/share.ts': share({ events: [Greeted], with: ['mail'] }),
});
const mail = appOf({ 'post/club.ts': remote({ app: 'club', events: [Greeted] }) });

const erasuresIn = async (app) => (await app.get('/jobs')).body.jobs.filter(({ kind }) => kind === 'erasure');

it('erases along a chain of three apps while events are on their way, under every fault', async () => {
  const everyApp = (owner) => [owner, owner.app('club'), owner.app('mail')];
  await simulate(shop, {
    name: 'shop',
    apps: { club, mail },
    seeds: Number(process.env.SEEDS ?? 15),
    from: Number(process.env.FROM ?? 1),
    async scenario(owner) {
      const { random } = owner;
      for (const [n, who] of ['ada', 'bob', 'ada', 'ada'].entries()) {
        const padding = random.chance(0.05) ? '.'.repeat(150_000) : '';
        await owner.publish(Sold, { id: random.pick(['a', 'b']), who, phone: `phone-${who}-${n}${padding}` });
        await owner.advance(random.next() * random.pick([0.1, 3, 60]));
      }
      await owner.post('/erasures', { subject: 'ada' });
      // Crashes can hold a job up for hours, and the next app hears of the erasure only afterwards.
      for (const app of everyApp(owner))
        do await owner.advance({ hours: 1 });
        while ((await erasuresIn(app)).some(({ status }) => status === 'running'));
    },
    invariants: {
      async 'every erasure succeeds'(owner) {
        for (const app of everyApp(owner))
          for (const { status, error } of await erasuresIn(app)) expect(status, error).toBe('succeeded');
      },
      "no app has Ada's data, and each has Bob's"(owner) {
        const phonesIn = (app) => [...new Set(app.dump().match(/phone-\w+/g))];
        expect(everyApp(owner).map(phonesIn)).toEqual([['phone-bob'], ['phone-bob'], ['phone-bob']]);
      },
      async 'no event is handled again'(owner) {
        expect(await owner.app('club').events(Greeted)).toHaveLength(4);
      },
    },
  });
});
