import { expect, it, onTestFinished } from 'vitest';
import { limits } from '../../../lib/core/ports/limits.ts';
import { aggregate, auth, BadEvent, processor, workflow } from '../../../lib/index.ts';
import { serveLocally } from '../../../lib/targets/embedded/server.ts';
import { cli } from '../../cli/support/cli.ts';
import { erase, exported, rawStore } from '../../support/erasing.ts';
import { run } from '../../support/run.ts';
import { data, Ordered, order, personal, shop, shopApp } from './shop.ts';

const about = { key: 'orderId', data, personal, open: true };
const allow = () => true;
const Order = shop.command('Order', { ...about, allow });
const Confirm = shop.command('Confirm', { ...about, allow });
const Paid = shop.event('Paid', { ...about, stream: 'payment' });
const Opened = shop.event('Opened', { ...about, stream: 'case' });

const app = shopApp(
  { Ordered, Order, Confirm, Paid, Opened },
  {
    auth: auth({ issuer: 'https://issuer.test', audience: 'shop', caller: ({ sub }) => ({ id: sub }) }),
    orders: aggregate({
      stream: 'order',
      on: [Order],
      events: [Ordered],
      initial: 0,
      decide: (_, command) => Ordered(command.data),
      evolve: (count) => count + 1,
    }),
    billing: processor({
      on: [Paid],
      handle({ data }) {
        if (!data.phone.startsWith('corrected')) throw new BadEvent('Wrong number');
      },
    }),
    handling: workflow({
      name: 'handling',
      on: Opened,
      steps: (flow) =>
        flow
          .waitFor('paid', Paid, { seconds: 864_000 })
          .waitFor('confirmed', Confirm, { seconds: 864_000 })
          .returns(({ paid, confirmed }) => paid.phone + confirmed.phone),
    }),
  },
);

const markersIn = async ({ runtime }) =>
  [...new Set((await rawStore(runtime)).match(/\w+-of-(ada|bob)/g))].sort();

const OF_BOB = [
  'corrected-of-bob',
  'mail-of-bob',
  'paid-of-bob',
  'phone-of-bob',
  'reason-of-bob',
  'signal-of-bob',
];

/** Each person has a command and a signal with their caller, a correction, and an event that waits for a run. */
async function filled() {
  const baton = await run(app);
  for (const id of ['ada', 'bob']) {
    const person = baton.as({ id, email: `mail-of-${id}` });
    await person.send(Order, order(id, id));
    await baton.publish(Opened, order(`${id}-open`, id, ''));
    await person.send(Confirm, order(`${id}-open`, id, `signal-of-${id}`));
    await baton.publish(Paid, order(id, id, `paid-of-${id}`));
    const [incident] = await baton.incidents();
    const edit = { data: order(id, id, `corrected-of-${id}`), reason: `reason-of-${id}` };
    expect((await baton.post(`/incidents/${incident.id}/retry`, edit)).status).toBe(200);
    await baton.publish(Paid, order(`${id}-open`, id, `corrected-of-${id}`));
  }
  expect(await markersIn(baton)).toHaveLength(2 * OF_BOB.length);
  return baton;
}

async function expectErased(baton) {
  expect(await markersIn(baton)).toEqual(OF_BOB);
  await baton.publish(Opened, order('ada', 'ada', ''));
  await baton.send(Confirm, order('ada', 'ada', ''));
  expect((await baton.get('/workflows/handling/runs/ada')).body.result).toBe('erased');
}

it('erases the caller of a command and of a signal', async () => {
  const baton = await filled();
  await erase(baton, 'ada');
  await expectErased(baton);
});

it('erases callers, corrections and buffered messages that were imported', async () => {
  const first = await filled();
  const second = await run(app, { clock: first.clock });
  expect((await second.post('/import', await exported(first))).status).toBe(200);
  await erase(second, 'ada');
  await expectErased(second);
});

it.each([1, 1000])('erases them from an older export that comes in requests of %i lines', async (size) => {
  const first = await filled();
  const older = await exported(first);
  await erase(first, 'ada');
  const second = await run(app, { clock: first.clock });
  const lines = [...(await exported(first)).filter(({ kind }) => kind === 'erasure'), ...older];
  while (lines.length > 0) expect((await second.post('/import', lines.splice(0, size))).status).toBe(200);
  await expectErased(second);
});

it.each([
  [1000, ['phone-of-bob', 'reason-of-bob']],
  [1, ['phone-of-bob']],
])('erases the reason for a discard from an older export, in requests of %i lines', async (size, left) => {
  const first = await run(app);
  for (const id of ['ada', 'bob']) {
    await first.publish(Paid, order(id, id));
    const [incident] = await first.incidents();
    await first.post(`/incidents/${incident.id}/discard`, { reason: `reason-of-${id}` });
    await first.idle();
  }
  const older = await exported(first);
  await erase(first, 'ada');
  const second = await run(app, { clock: first.clock });
  const lines = [...(await exported(first)).filter(({ kind }) => kind === 'erasure'), ...older];
  while (lines.length > 0) expect((await second.post('/import', lines.splice(0, size))).status).toBe(200);
  expect(await markersIn(second)).toEqual(left);
});

it("keeps another person's reason when `baton import` fills a request between a discard and its event", async () => {
  const first = await run(app);
  await first.publish(Paid, order('bob', 'bob'));
  const [incident] = await first.incidents();
  await first.post(`/incidents/${incident.id}/discard`, { reason: 'reason-of-bob' });
  await first.idle();
  await erase(first, 'ada');
  const lines = await exported(first);
  const repeats = limits.eventsPerRequest - 1 - lines.findIndex(({ kind }) => kind === 'correction');
  const input = [...Array(repeats).fill(lines[0]), ...lines].map((line) => JSON.stringify(line)).join('\n');

  const second = await run(app, { clock: first.clock });
  const { url, close } = await serveLocally(second.api, 0);
  onTestFinished(close);
  expect((await cli(['import', '-', '--url', url], { input })).code).toBe(0);
  expect(await markersIn(second)).toEqual(['phone-of-bob', 'reason-of-bob']);
});
