import { afterAll, expect, it } from 'vitest';
import { launchChromium } from './browser.ts';
import { openHire } from './hire.ts';

const browser = await launchChromium();
afterAll(() => browser.close());

async function ordering(options = {}) {
  const ui = await openHire(browser, options);
  await ui.go('send/Order');
  async function fill(fields) {
    for (const [field, text] of Object.entries(fields)) await ui.main.getByLabel(field).fill(text);
  }
  await fill({ email: 'a@example.com', tool: 'drill', days: '2' });
  const ordered = () => ui.idle().then(() => ui.calls.map(({ data }) => data.items[0].days));
  return { ...ui, fill, ordered };
}

/** The second click of a real double click can come before the first one's answer, or after it. */
async function clickThrice(ui, name, outcome) {
  const button = ui.main.getByRole('button', { name, exact: true });
  await button.dblclick();
  await ui.see(outcome);
  await button.click({ force: true });
}

it('places one order for a double click, shows its success in view, and sends another only when asked', async () => {
  const ui = await ordering({ viewport: { width: 1366, height: 520 } });
  await clickThrice(ui, 'Send command', 'Carried out');
  await ui.see('Carried out: Order.', ui.toasts);
  const { y, height } = await ui.main.getByRole('heading', { name: 'Carried out' }).boundingBox();
  expect(y + height).toBeLessThan(520);
  await ui.main.getByLabel('days').press('Enter');
  await ui.page.reload();
  await ui.see('This has been sent.');
  expect(await ui.ordered()).toEqual([2]);

  await ui.press('Prepare another like it');
  await ui.press('Send command');
  await ui.see('Carried out');
  expect(await ui.ordered()).toEqual([2, 2]);
});

it('uploads a file once for a double click', async () => {
  const ui = await openHire(browser);
  await ui.go('send/hire.invoices');
  await ui.main
    .getByLabel('File')
    .setInputFiles({ name: 'a.txt', mimeType: 'text/plain', buffer: Buffer.from('12') });
  await clickThrice(ui, 'Send', 'Stored');
  await ui.page.reload();
  expect((await ui.get('/logs/account/uploaded')).body.events).toHaveLength(1);
});

it('says that a send whose answer was lost went through, after a reload, a mistake and an edit', async () => {
  const ui = await ordering();
  await ui.loseAnswer();
  await ui.press('Send command');
  await ui.see(/^Order got no clear answer/);
  await ui.page.reload();
  await ui.see(/^An earlier send may have gone through/);
  await ui.fill({ days: 'three' });
  await ui.press('Send command');
  await ui.see('Enter a number');

  await ui.fill({ days: '3' });
  await ui.press('Send command');
  await ui.see(/^Your earlier send did arrive/);
  expect(await ui.ordered()).toEqual([2]);
});

it('marks each wrong field, moves to the first, and keeps what was typed through Back', async () => {
  const ui = await ordering();
  await ui.fill({ email: 'nobody', days: '' });
  await ui.press('Send command');
  await ui.see('Order was refused. Correct the marked fields.');
  const marked = await ui.main
    .locator('[aria-invalid=true]')
    .evaluateAll((fields) =>
      fields.map((field) => [
        field.labels[0].firstChild.textContent,
        document.getElementById(field.getAttribute('aria-describedby')).textContent,
        field === document.activeElement,
      ]),
    );
  expect(marked).toEqual([
    ['email', 'Invalid email address', true],
    ['days', 'Fill this in', false],
  ]);

  await ui.section('Jobs');
  await ui.see('No jobs yet');
  await ui.page.goBack();
  expect(await ui.main.getByLabel('tool').inputValue()).toBe('drill');
});
