import { afterAll, expect, it } from 'vitest';
import { launchChromium } from './browser.ts';
import { openHire } from './hire.ts';
import { PATIENT } from './session.ts';

const browser = await launchChromium();
afterAll(() => browser.close());

async function withSubscription(options = {}) {
  const ui = await openHire(browser);
  await ui.put('/topics/news', {});
  expect((await ui.put('/subscriptions/reader', { topics: ['news'], ...options })).status).toBeLessThan(300);
  return ui;
}

it('keeps a Pause dialog a pause when someone else pauses first', async () => {
  const ui = await withSubscription();
  const billing = ui.main.getByRole('row', { name: /hire\.billing/ });
  const places = [
    { page: 'subscribers', within: billing, route: '/subscribers/hire.billing' },
    { page: 'map/hire?part=hire.billing', within: ui.main, route: '/subscribers/hire.billing' },
    { page: 'subscriptions/reader', within: ui.main, route: '/subscriptions/reader' },
  ];
  for (const { page, within, route } of places) {
    await ui.go(page);
    await ui.press('Pause', within);
    await ui.post(`${route}/pause`);
    await ui.refresh();
    await ui.see('Resume', within);

    const sent = ui.page.waitForRequest((request) => request.method() === 'POST');
    await ui.press('Pause', ui.dialog);
    expect(new URL((await sent).url()).pathname).toBe(`${route}/pause`);
    await ui.dialog.waitFor({ state: 'detached' });
    await ui.post(`${route}/resume`);
  }
});

it('gives the focus back to the button that opened a dialog, however it closes', async () => {
  const ui = await withSubscription();
  await ui.go('subscriptions/reader');
  const focused = () => ui.page.evaluate(() => document.activeElement.closest('main button')?.textContent);
  const closings = [
    [() => ui.page.keyboard.press('Escape'), 'Pause'],
    [() => ui.press('Cancel', ui.dialog), 'Pause'],
    [() => ui.press('Pause', ui.dialog), 'Resume'],
  ];
  for (const [close, label] of closings) {
    await ui.press('Pause');
    await ui.dialog.waitFor();
    await close();
    await expect.poll(focused, PATIENT).toBe(label);
  }
});

it('shows the incidents of an unordered subscription, and no buttons once it is deleted', async () => {
  const ui = await withSubscription({ ordered: false, retry: { kind: 'fixed', attempts: 1, seconds: 1 } });
  await ui.settled('/events', { type: 'Headline', topics: ['news'], data: {} });
  const { deliveries } = await ui.settled('/subscriptions/reader/pull', { wait: 0 });
  await ui.settled('/subscriptions/reader/nack', { receipts: deliveries.map(({ receipt }) => receipt) });
  await ui.go('subscriptions');
  await ui.follow('1 open incident');
  await expect.poll(ui.rows, PATIENT).toEqual([expect.stringContaining('The consumer refused')]);

  await ui.go('subscriptions/reader');
  await ui.see('1 open incident');
  await ui.call('DELETE', '/subscriptions/reader');
  await ui.refresh();
  await ui.see(/^There is no subscription/);
  expect(await ui.main.getByRole('button').allInnerTexts()).toEqual(['Try again']);
});

it('names the stage and its account in the header, the title and every dialog, also on a phone', async () => {
  const ui = await openHire(browser, { viewport: { width: 390, height: 800 } });
  const header = ui.page.getByRole('banner');
  await ui.go('jobs');
  await ui.see('Local run', header);
  await ui.see('baton-events', header);

  ui.runtime.settings.stage = { name: 'hire-prod', account: '111122223333', region: 'eu-west-1' };
  await ui.refresh();
  await ui.press('Reconcile');
  for (const place of [header, ui.dialog]) {
    await ui.see('hire-prod', place);
    await ui.see('111122223333 · eu-west-1', place);
  }
  expect(await header.innerText()).not.toContain('127.0.0.1');
  expect(await ui.page.title()).toBe('hire-prod · Jobs · Baton');
});

it('does nothing to another stage that has taken over the address, and keeps its drafts apart', async () => {
  const ui = await openHire(browser);
  const stage = { name: 'hire-dev', account: '111122223333', region: 'eu-west-1' };
  ui.runtime.settings.stage = stage;
  await ui.go('send/Booked');
  await ui.main.getByLabel('notes').fill('for dev');
  await ui.section('Jobs');
  await ui.press('Reconcile');
  await ui.see('hire-dev', ui.dialog);

  ui.runtime.settings.stage = { ...stage, name: 'hire-prod' };
  await ui.press('Reconcile', ui.dialog);
  await ui.see(/^Nothing was done. This address now serves hire-prod .* no longer hire-dev/, ui.dialog);
  expect((await ui.get('/jobs')).body.jobs).toEqual([]);

  await ui.page.goBack();
  expect(await ui.main.getByLabel('notes').inputValue()).toBe('');
  ui.runtime.settings.stage = stage;
  await ui.page.reload();
  expect(await ui.main.getByLabel('notes').inputValue()).toBe('for dev');
});
