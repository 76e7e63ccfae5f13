import { aggregate } from 'baton-events';
import { afterAll, expect, it } from 'vitest';
import * as z from 'zod/mini';
import { post, postOffice, publish, times } from '../support/parcels.ts';
import { launchChromium } from './browser.ts';
import { openConsole, PATIENT } from './session.ts';

const browser = await launchChromium();
afterAll(() => browser.close());

const data = z.object({ id: z.string(), count: z.int() });
const Load = post.command('Load', { key: 'id', open: true, data });
const Loaded = post.event('Loaded', { stream: 'van', key: 'id', data });
const van = aggregate({
  stream: 'van',
  on: [Load],
  events: [Loaded],
  initial: { parcels: 0 },
  decide: (_, { data }) => times(data.count, () => Loaded(data)),
  evolve: ({ parcels }) => ({ parcels: parcels + 1 }),
});
const app = postOffice({ van }, { Load, Loaded });
const sequencesIn =
  (ui, rows = 'tr') =>
  () =>
    ui.main.locator(`${rows} .sequence`).allInnerTexts();
const sequences = (first, last) => times(last - first + 1, (n) => String(first + n));

it("gives a long log's length, and goes to its end and back", async () => {
  const ui = await openConsole(browser, app);
  await publish(
    ui,
    'Posted',
    times(230, () => ({ id: 'long' })),
  );
  await ui.go('logs/parcel/long');
  await ui.see('230 events');
  await ui.follow('Last page');
  await expect.poll(sequencesIn(ui), PATIENT).toEqual(sequences(181, 230));
  await ui.follow('Previous page');
  await expect.poll(sequencesIn(ui), PATIENT).toEqual(sequences(131, 180));
  await ui.follow('First page');
  await expect.poll(sequencesIn(ui), PATIENT).toEqual(sequences(1, 50));
});

it('marks the event that the state at a time follows, and takes that time in UTC as events show it', async () => {
  const ui = await openConsole(browser, app, { timezoneId: 'Asia/Tokyo' });
  await ui.post('/commands/Load', { id: 'v', count: 70 });
  await ui.go('logs/van/v');
  await ui.see('State after event 50');
  await ui.post('/commands/Load', { id: 'v', count: 5 });
  const [{ time }] = (await ui.get('/logs/van/v?limit=1')).body.events;

  // The field drops the zeros at the end of a time, and takes only that form.
  await ui.main.getByLabel('Or at a time').fill(time.replace(/(:00\.000|\.000|0*)Z$/, ''));
  await ui.see('State after event 70');
  await expect.poll(sequencesIn(ui, 'tr[aria-current]'), PATIENT).toEqual(['70']);
  await ui.see(time);
  expect((await ui.get(`/states/van/v?at=${time.slice(0, 10)}`)).body.sequence).toBeGreaterThanOrEqual(70);
});
