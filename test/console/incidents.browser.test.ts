import { afterAll, expect, it } from 'vitest';
import { launchChromium } from './browser.ts';
import { openHire } from './hire.ts';
import { PATIENT } from './session.ts';

const browser = await launchChromium();
afterAll(() => browser.close());

const invoice = (amount) => ({ account: 'a0', amount });

async function editing(amount, options = {}) {
  const ui = await openHire(browser, options);
  const [{ id }] = await ui.failInvoices(1);
  await ui.go(`incidents/${id}`);
  await ui.main.getByLabel('Data').fill(JSON.stringify(invoice(amount)));
  return { ...ui, id };
}

it('tells the second of two editors that the edit was not applied, and keeps it', async () => {
  const ui = await editing(900);
  await ui.overtake(() => ui.settled(`/incidents/${ui.id}/retry`, { data: invoice(100) }));
  await ui.press('Retry with this edit');
  await ui.see(/^Edited and retried by tester/);
  await ui.refresh();
  await ui.see('Your edit was not applied. This incident was resolved by tester', ui.toasts);
  expect(await ui.page.locator('.notice.good').count()).toBe(0);

  await ui.page.reload();
  await ui.see(/^Your edit was not applied/);
  await ui.see(/"amount":900/);
  expect(ui.calls).toEqual([{ type: 'Invoiced', data: invoice(100) }]);
});

it('does not call an edit unapplied when only its answer was lost', async () => {
  const ui = await editing(900);
  await ui.loseAnswer();
  await ui.press('Retry with this edit');
  await ui.see(/It then got through/);
  await ui.see(/may or may not have taken effect/, ui.toasts);
  expect(await ui.page.getByText(/not applied/).count()).toBe(0);
});

it('leads from an edit that failed again to its new incident, and names the author in the list', async () => {
  const ui = await editing(-7);
  await ui.press('Retry with this edit');
  await ui.see(/^Edited and retried/);
  await ui.idle();
  await ui.refresh();
  await ui.see('failed again');
  await ui.follow('See the new incident');
  await ui.see('Cannot bill 7 below zero');
  await ui.see('open');

  await ui.section('Incidents');
  await ui.follow('Resolved');
  await expect.poll(ui.rows, PATIENT).toEqual([expect.stringMatching(/edit\s+failed again\s+local:/)]);
});

it('keeps an edit and its reason through Back, and carries the reason into a discard', async () => {
  const ui = await editing(5);
  await ui.main.getByLabel('Reason').fill('A test account');
  await ui.follow('Show flow');
  await ui.see('stuck');
  await ui.page.goBack();
  expect(await ui.main.getByLabel('Data').inputValue()).toContain('"amount":5');

  await ui.press('Discard');
  await ui.see(/hire.billing skips this Invoiced for good/, ui.dialog);
  await ui.press('Discard', ui.dialog);
  await ui.see(/^Discarded by .*A test account/);
  expect(await ui.page.getByText(/not applied/).count()).toBe(0);
});

it('discards the incidents that the dialog showed, and none that came later', async () => {
  const ui = await openHire(browser);
  await ui.failInvoices(3);
  await ui.go('incidents');
  await ui.press('Discard all');
  await ui.see(/^Their values differ/, ui.dialog);
  expect(await ui.dialog.getByRole('listitem').allInnerTexts()).toEqual(
    expect.arrayContaining([1, 2, 3].map((amount) => expect.stringContaining(`"amount":-${amount}`))),
  );
  await ui.failInvoices(20, 3);
  await ui.refresh();
  await ui.see('23');

  await ui.press('Discard all', ui.page.getByRole('dialog', { name: 'Discard 3 incidents?' }));
  await ui.see('Discarded 3 incidents.');
  expect(await ui.incidents()).toHaveLength(20);
});

it('starts one job for a double click, and reports only the work that the job did', async () => {
  const ui = await openHire(browser);
  const [{ cause }, ...others] = await ui.failInvoices(5);
  await ui.go('incidents');
  await ui.main.getByRole('button', { name: 'Retry all' }).dblclick();
  await ui.overtake(() =>
    ui.settled(`/incident-causes/${cause}/discard`, { ids: others.map(({ id }) => id) }),
  );
  await ui.dialog.getByRole('button', { name: 'Retry all' }).dblclick();

  await ui.see('Retried 1 of 5 incidents. Another decision had already resolved 4.');
  expect(await ui.page.locator('.notice.good').count()).toBe(0);
  expect((await ui.get('/jobs')).body.jobs.map(({ done }) => done).sort()).toEqual([1, 4]);
});

it('does not call a bulk retry a success, and shows on a phone who retried what failed again', async () => {
  const ui = await openHire(browser, { viewport: { width: 390, height: 800 } });
  await ui.failInvoices(2);
  await ui.go('incidents');
  await ui.press('Retry all');
  await ui.press('Retry all', ui.dialog);
  await ui.see('Retried 2 incidents.');
  expect(await ui.page.locator('.notice.good').count()).toBe(0);

  await ui.idle();
  await ui.follow('See how each one ended');
  await expect.poll(ui.rows, PATIENT).toEqual(Array(2).fill(expect.stringMatching(/failed again\s+local:/)));
});

it('does not take an emptied page for the end of all incidents', async () => {
  const ui = await openHire(browser);
  const last = (await ui.failInvoices(27)).slice(25);
  await ui.go('incidents?status=open');
  await ui.follow('Next page');
  await expect.poll(ui.rows, PATIENT).toHaveLength(2);
  for (const { id } of last) await ui.settled(`/incidents/${id}/discard`);
  await ui.refresh();

  await ui.see('Nothing is left on this page');
  expect(await ui.main.getByText('No open incidents').count()).toBe(0);
  await ui.follow('First page');
  await expect.poll(ui.rows, PATIENT).toHaveLength(25);
});

/** Runs in the page. The WCAG contrast of each line against the backgrounds beneath it. */
function contrasts(lines) {
  const canvas = new OffscreenCanvas(1, 1).getContext('2d');
  function luminance(colours) {
    for (const colour of colours) {
      canvas.fillStyle = colour;
      canvas.fillRect(0, 0, 1, 1);
    }
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data]
      .map((value) => value / 255)
      .map((value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  }
  const grounds = (node) =>
    node ? [...grounds(node.parentElement), getComputedStyle(node).backgroundColor] : [];
  return lines.map((line) => {
    const ratio = luminance(grounds(line)) / luminance([getComputedStyle(line).color]);
    return Math.max(ratio, 1 / ratio);
  });
}

it('draws a diff with a contrast of 4.5 or more, in both themes', async () => {
  const ui = await editing(5);
  await ui.main.locator('ins').waitFor();
  for (const colorScheme of ['light', 'dark']) {
    await ui.page.emulateMedia({ colorScheme });
    const ratios = await ui.main.locator('.diff > *').evaluateAll(contrasts);
    expect(ratios).toHaveLength(4);
    expect(Math.min(...ratios), colorScheme).toBeGreaterThanOrEqual(4.5);
  }
});
