import { processor } from 'baton-events';
import { afterAll, expect, it } from 'vitest';
import * as z from 'zod/mini';
import { laggingIndex } from '../support/lagging-index.ts';
import { courier, Lost, Noted, parcels, post, postOffice, publish, times } from '../support/parcels.ts';
import { run, tempFolder } from '../support/run.ts';
import { launchChromium } from './browser.ts';
import { openConsole, PATIENT } from './session.ts';

const browser = await launchChromium();
afterAll(() => browser.close());

const Chase = post.command('Chase', { key: 'ticket', open: true, data: z.object({ ticket: z.string() }) });
const chaser = processor({ on: [Chase], handle() {} });
const app = postOffice({ courier: courier(), parcels, chaser }, { Chase });

it('lists all the latest flows with status, key and outcome, on a phone too', async () => {
  const ui = await openConsole(browser, app, { viewport: { width: 360, height: 700 } });
  await publish(
    ui,
    'Posted',
    times(18, (n) => ({ id: `p${n}`, fate: ['lost', 'bad'][n] })),
  );
  await ui.idle();
  await ui.go('flows');
  const rows = async () => (await ui.rows()).map((row) => row.replace(/\s+/g, ' '));
  await expect
    .poll(rows, PATIENT)
    .toEqual(
      expect.arrayContaining([
        expect.stringContaining('finished parcel/p0 Lost after Posted'),
        expect.stringContaining('stuck parcel/p1 id: "p1"'),
        expect.stringContaining('finished parcel/p2 Delivered after Posted'),
      ]),
    );
  expect(await rows()).toHaveLength(18);
  const overflow = (selector) =>
    ui.main.locator(selector).evaluate((box) => box.scrollWidth - box.clientWidth);
  expect(await overflow('.table')).toBe(0);
  await ui.follow('Posted');
  expect(await overflow('.waterfall')).toBe(0);
});

it("takes a flow's outcome from a later log, where its first log holds only the request", async () => {
  const data = z.object({ id: z.string() });
  const Claimed = post.event('Claimed', { stream: 'claim', key: 'id', open: true, data });
  const [Paid, Rejected] = ['Paid', 'Rejected'].map((type) =>
    post.event(type, { stream: 'payout', key: 'id', data }),
  );
  const Settle = post.command('Settle', { key: 'id', data });
  const intake = processor({ on: [Claimed], emits: [Settle], handle: ({ data }) => Settle(data) });
  const payer = processor({
    on: [Settle],
    emits: [Paid, Rejected],
    handle: ({ data }) => (data.id === 'fair' ? Paid : Rejected)(data),
  });
  const ui = await openConsole(browser, postOffice({ intake, payer }));
  await publish(ui, 'Claimed', [{ id: 'fair' }, { id: 'false' }]);
  await ui.idle();
  await ui.go('flows');
  await expect
    .poll(async () => (await ui.rows()).sort(), PATIENT)
    .toEqual([expect.stringMatching(/claim\/fair\s+Paid/), expect.stringMatching(/claim\/false\s+Rejected/)]);
});

it("finds a view's row, a value in the data, a command's key and a message's name", async () => {
  const ui = await openConsole(browser, app);
  await publish(ui, 'Posted', [{ id: 'p1', sender: 'ada@example.com', batch: 'bsk_7' }, { id: 'p2' }]);
  await ui.post('/commands/Chase', { ticket: 't-9' });
  await ui.idle();
  await ui.go('flows');
  const search = async (text) => {
    await ui.page.locator('#search').fill(text);
    await ui.page.keyboard.press('Enter');
    await ui.main.getByRole('heading', { name: text, level: 1 }).waitFor();
  };

  await search('bsk_7');
  await expect.poll(ui.rows, PATIENT).toEqual([expect.stringContaining('parcel/p1')]);
  await search('t-9');
  await expect.poll(ui.rows, PATIENT).toEqual([expect.stringMatching(/Chase.*t-9/s)]);
  await search('Delivered');
  await ui.see('On the map: event');
  await expect.poll(ui.rows, PATIENT).toHaveLength(3);
  await search('ada@example.com');
  await ui.main.getByRole('link', { name: 'p1', exact: true }).click();
  await ui.see(/"sender": "ada@example.com"/);
});

it('shows the events of a processor that has been removed', async () => {
  const data = tempFolder();
  const before = await run(postOffice({ courier: courier() }), { data });
  await publish(before, 'Posted', [{ id: 'p1' }]);
  await before.idle();
  await before.close();

  const ui = await openConsole(browser, postOffice({}), { data });
  await ui.go('flows?find=p1');
  await ui.see('no longer subscribed');
  expect(await ui.main.locator('.waterfall strong').allInnerTexts()).toEqual(['Posted', 'Delivered']);
});

it('does not call a flow finished while the index may lack a step', async () => {
  const later = processor({
    on: [Noted],
    emits: [Lost],
    handle: ({ data }) => Lost(data, { delaySeconds: 600 }),
  });
  const ui = await openConsole(browser, postOffice({ later }));
  Object.assign(ui.runtime.settings, { indexLagMs: 60_000 });
  const index = laggingIndex(ui.runtime.store);
  index.freeze();
  await publish(ui, 'Noted', [{ id: 'p1' }]);
  await ui.idle();
  await ui.go('flows?find=p1');
  await ui.see('finished so far');
  index.catchUp();
  await ui.see('waiting');
});
