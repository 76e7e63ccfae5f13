import { auth, BadEvent, defineApp, domain, processor } from 'baton-events';
import { afterAll, expect, it } from 'vitest';
import * as z from 'zod/mini';
import { localTokenFor } from '../../lib/features/callers/index.ts';
import { launchChromium } from './browser.ts';
import { openConsole, PATIENT } from './session.ts';

const Book = domain('gym').command('Book', { data: z.object({}), allow: () => true });
const booking = processor({
  on: [Book],
  handle() {
    throw new BadEvent('The gym is closed');
  },
});
const app = defineApp({
  'gym/auth.ts': { default: auth({ issuer: 'https://gym.invalid', audience: 'gym' }) },
  'gym/booking.ts': { default: booking },
});
const browser = await launchChromium();
afterAll(() => browser.close());

it("shows a command's caller as text, in its incident and in its flow", async () => {
  const ui = await openConsole(browser, app);
  const authorization = `Bearer ${await localTokenFor(ui.runtime, { id: '<b>m1</b>', level: 2 })}`;
  const { body } = await ui.post('/me/commands/Book?wait=0', {}, { authorization });
  await ui.idle();

  await ui.go('');
  await ui.section('Incidents');
  await ui.follow(/The gym is closed/);
  await ui.follow(/^[0-9a-z]{24}$/);
  await ui.see('id: "<b>m1</b>", level: 2');

  await ui.go(`flows/${body.correlationId}`);
  await expect.poll(() => ui.main.innerText(), PATIENT).toContain('by caller <b>m1</b>');
  await ui.see('id: "<b>m1</b>", level: 2');
});
