import { fileURLToPath } from 'node:url';
import { BadEvent } from 'baton-events';
import { loadApp } from '../../lib/toolchain/load-app.ts';
import { openConsole } from './session.ts';

const app = await loadApp(fileURLToPath(new URL('./app', import.meta.url)));

/** The console of a small tool hire, whose gateway fails on the types in `broken` and notes the rest in `calls`. */
export async function openHire(browser, options = {}) {
  const broken = new Set();
  const calls = [];
  function call(type, data) {
    if (broken.has(type)) throw new BadEvent(`The gateway is down for ${type}`);
    calls.push({ type, data });
  }
  const ui = await openConsole(browser, app, { ...options, services: { gateway: { call } } });
  await ui.page.clock.install();
  async function settled(path, body?) {
    const answer = await ui.post(path, body);
    await ui.idle();
    return answer.body;
  }
  const incidents = async (status = 'open') => (await ui.get(`/incidents?status=${status}`)).body.incidents;
  return {
    ...ui,
    broken,
    calls,
    settled,
    incidents,
    /** Makes the page read everything again, as it does by itself within half a minute. */
    refresh: () => ui.page.clock.fastForward(31_000),
    /** Opens `count` incidents of one cause, for the accounts from `a{from}` on. */
    async failInvoices(count, from = 0) {
      const invoice = (_, n) => ({
        type: 'Invoiced',
        data: { account: `a${from + n}`, amount: -1 - from - n },
      });
      await settled('/events', Array.from({ length: count }, invoice));
      return incidents();
    },
    book: (id, notes?) => settled('/events', { type: 'Booked', data: { id, notes } }),
    async answer(key, approved) {
      const { id } = (await ui.get('/tasks')).body.tasks.find((task) => task.key === key);
      await settled(`/tasks/${id}`, { approved });
    },
    /** Has `rival` act just before the page's next POST reaches the API. */
    overtake: (rival) => onNextPost(ui.page, (route) => rival().then(() => route.continue())),
    /** The page's next POST is carried out, and its answer never arrives. */
    loseAnswer: () => onNextPost(ui.page, (route) => route.fetch().then(() => route.abort())),
  };
}

async function onNextPost(page, handle) {
  let used = false;
  await page.route('**/*', (route) => {
    if (used || route.request().method() !== 'POST') return route.fallback();
    used = true;
    return handle(route);
  });
}
