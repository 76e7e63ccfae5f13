import { processor, workflow } from 'baton-events';
import { afterAll, expect, it } from 'vitest';
import * as z from 'zod/mini';
import { Delivered, Noted, Posted, post, postOffice, times } from '../support/parcels.ts';
import { launchChromium } from './browser.ts';
import { openConsole, PATIENT } from './session.ts';

const browser = await launchChromium();
afterAll(() => browser.close());

const listener = (type) => processor({ on: [type], handle() {} });

it("draws a workflow's events only into the subscribers that get them", async () => {
  const Deliver = post.command('Deliver', { key: 'id', data: z.object({ id: z.string() }) });
  const definitions = {
    round: workflow({
      name: 'round',
      on: Posted,
      heardBy: { 'post.count': true, 'post.bill': false },
      steps: (flow) => flow.send('deliver', Deliver, ({ input: { id } }) => ({ id })),
    }),
    driver: processor({ on: [Deliver], emits: [Delivered], handle: ({ data }) => Delivered(data) }),
    walker: processor({ on: [Noted], emits: [Delivered], handle: ({ data }) => Delivered(data) }),
    count: listener(Delivered),
    bill: listener(Delivered),
  };
  const ui = await openConsole(browser, postOffice(definitions, { Deliver }));
  await ui.go('map/post');
  const arrows = async () =>
    (await ui.main.locator('.react-flow__edge').evaluateAll((all) => all.map((edge) => edge.dataset.id)))
      .filter((id) => id.includes('Delivered'))
      .sort();
  await expect
    .poll(arrows, PATIENT)
    .toEqual([
      'Delivered post.bill',
      'Delivered post.count',
      'Delivered@post.round post.count',
      'post.driver Delivered@post.round',
      'post.walker Delivered',
    ]);
  await ui.press('Delivered (via round)');
  expect(await ui.main.locator('aside').innerText()).toMatch(/To\s+post\.count\s+Withheld from\s+post\.bill/);
});

it('shows a chosen event at a size that can be read, however far its neighbours spread', async () => {
  const listeners = Object.fromEntries(times(14, (n) => [`listener-${n}`, listener(Posted)]));
  const ui = await openConsole(browser, postOffice(listeners));
  await ui.go('map/post');
  const box = ui.main.getByRole('button', { name: 'Posted', exact: true });
  await box.press('Enter');
  const fontPixels = () =>
    box.evaluate(
      (button) =>
        (Number.parseFloat(getComputedStyle(button).fontSize) * button.getBoundingClientRect().height) /
        button.offsetHeight,
    );
  await expect.poll(fontPixels, PATIENT).toBeGreaterThanOrEqual(11);
  await box.click({ trial: true });
});
