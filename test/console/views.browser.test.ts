import { projection } from 'baton-events';
import { afterAll, expect, it } from 'vitest';
import { laggingIndex } from '../support/lagging-index.ts';
import { Posted, parcels, postOffice, publish, times } from '../support/parcels.ts';
import { launchChromium } from './browser.ts';
import { openConsole, PATIENT } from './session.ts';

const browser = await launchChromium();
afterAll(() => browser.close());

const app = postOffice({ parcels });
const keysIn = (ui) => () => ui.main.locator('tbody .key').allTextContents();

async function filter(ui, label, text) {
  await ui.main.getByLabel(label).fill(text);
  await ui.press('Filter');
}

it('shows each row of a sorted view once, when rows move and the index lags', async () => {
  const ui = await openConsole(browser, app);
  const index = laggingIndex(ui.runtime.store);
  const keys = times(30, (n) => `p${n}`);
  await publish(
    ui,
    'Posted',
    keys.map((id, n) => ({ id, grams: 10 + n })),
  );
  await ui.idle();
  await ui.go('views/parcels');
  await filter(ui, 'grams ≥', '0');
  await expect.poll(keysIn(ui), PATIENT).toEqual(keys.slice(0, 25));

  index.freeze();
  await publish(ui, 'Posted', [
    { id: 'p0', grams: 99 },
    { id: 'p29', grams: 1 },
  ]);
  await ui.idle();
  await ui.follow('Show more');
  await expect.poll(keysIn(ui), PATIENT).toEqual(['p29', ...keys.slice(1, 29), 'p0']);
});

it('keeps the filter and the rows in step after Back, takes a date for its day, and opens a key with its spaces', async () => {
  const ui = await openConsole(browser, app);
  await publish(ui, 'Posted', [
    { id: 'a', grams: 1, at: '2030-01-01T12:00:00Z' },
    { id: ' a ', grams: 2, at: '2030-01-02T12:00:00Z' },
    { id: 'b', grams: 3, at: '2030-01-03T12:00:00Z' },
  ]);
  await ui.idle();
  await ui.go('views/parcels');
  await filter(ui, 'at ≤', '2030-01-02');
  await expect.poll(keysIn(ui), PATIENT).toEqual(['a', ' a ']);
  await ui.follow('a');
  await filter(ui, 'at ≤', '2030-01-01');
  await expect.poll(keysIn(ui), PATIENT).toEqual(['a']);
  await ui.page.goBack();
  await expect.poll(keysIn(ui), PATIENT).toEqual(['a', ' a ']);
  expect(await ui.main.getByLabel('at ≤').inputValue()).toBe('2030-01-02');

  await ui.main.getByLabel('Open a row by key').fill(' a ');
  await ui.page.keyboard.press('Enter');
  await ui.see(/"grams": 2/);
});

it('shows how far a rebuild is in a long log, and that it has ended', async () => {
  let failing = false;
  const counts = projection({
    name: 'counts',
    on: [Posted],
    initial: 0,
    evolve(count) {
      if (failing && count === 30) throw new Error('Not yet');
      return count + 1;
    },
  });
  const ui = await openConsole(browser, postOffice({ counts }));
  await publish(
    ui,
    'Posted',
    times(40, () => ({ id: 'long' })),
  );
  await ui.idle();
  failing = true;
  await ui.post('/rebuilds/counts');
  await ui.go('views');
  await ui.see(/0 of 1 log done, 10 events to go/);
  expect(await ui.main.getByRole('progressbar', { name: 'Rebuild' }).getAttribute('value')).toBe('0.75');

  failing = false;
  await ui.post('/rebuilds/counts');
  for (const { id } of (await ui.get('/incidents')).body.incidents)
    await ui.post(`/incidents/${encodeURIComponent(id)}/retry`);
  await ui.see(/^Built from 1 log/);
});
