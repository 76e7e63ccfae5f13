// The real bundles of two apps on the stand-in, with each function of their link killed after each of its calls in turn.

import { afterAll, expect, it } from 'vitest';
import { startApps } from './crossing/contenders.ts';
import { eventsInItem } from './flows/baton.ts';
import { createDriver } from './flows/driver.ts';

const [COPIER, FEED, PULLER] = ['share-loyalty', 'feed-loyalty', 'remote-shop'];

const apps = await startApps();
afterAll(apps.stop);
const { cloud } = apps;
const { post } = createDriver(cloud);

/** The numbers of each order's events: as they were sent, as the reader has copied them, and as it has handled them. */
const [sent, copied, awarded] = [{}, {}, {}];
const note = (lists, { orderId }, number: number) => {
  lists[orderId] = [...(lists[orderId] ?? []), number];
};
cloud.onWrite = (item) => {
  for (const { data } of eventsInItem(item, /^log#shop\.order#/)) note(copied, data, data.cents / 100);
  for (const data of apps.awardsIn(item)) note(awarded, data, data.points);
};

let count = 0;
async function ship(...orders: string[]) {
  const events = orders.map((orderId) => ({ type: 'OrderShipped', data: { orderId, cents: ++count * 100 } }));
  for (const { data } of events) note(sent, data, data.cents / 100);
  await post('/events', [events], 202);
}

/** Kills each function once, after this many of its calls from now. Returns the names of those that were killed so far. */
function killAfter(calls: Record<string, number>) {
  const left = { ...calls };
  const killed: string[] = [];
  cloud.functions.killWhen((name: string) => {
    const [own] = Object.keys(left).filter((one) => name.endsWith(one));
    return own !== undefined && --left[own] === 0 && killed.push(own) > 0;
  });
  return killed;
}

/** A wake-up that dies with the copier is made up for by the reader's timer. */
const caughtUp = () => cloud.timeline.pass(6 * 60_000);

it('gives a new reader the history once and in order, although both sides die while it is read', async () => {
  for (let round = 0; round < 4; round++) await ship('a', 'b', 'c', 'a', 'd', 'e', 'b');
  const killed = killAfter({ [FEED]: 2, [PULLER]: 14 });
  await apps.addReader();
  await caughtUp();
  expect(killed.sort()).toEqual([FEED, PULLER]);
  expect([copied, awarded]).toEqual([sent, sent]);
});

it.each([COPIER, FEED, PULLER])(
  'gives each event once and in order if %s dies after any call',
  async (name) => {
    let kills = 0;
    for (let calls = 1; calls === kills + 1; calls++) {
      const killed = killAfter({ [name]: calls });
      await ship('a', `new-${count}`, 'a');
      cloud.functions.killWhen(() => false);
      kills += killed.length;
      await caughtUp();
      expect([copied, awarded], `after call ${calls}`).toEqual([sent, sent]);
    }
    expect(kills).toBeGreaterThanOrEqual(4);
  },
);
