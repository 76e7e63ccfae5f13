import { processor, remote, share } from 'baton-events';
import { afterAll, expect, it } from 'vitest';
import * as z from 'zod/mini';
import { appOf, parcel, parcels, Sent } from '../features/remotes/apps.ts';
import { launchChromium } from './browser.ts';
import { openConsole } from './session.ts';

const browser = await launchChromium();
afterAll(() => browser.close());

const Filed = parcels.event('Filed', { ...parcel, stream: 'file' });
const app = appOf({
  'parcels/post.ts': remote({ app: 'post', events: [Sent] }),
  'parcels/file.ts': processor({ on: [Sent], emits: [Filed], handle: ({ data }) => Filed(data) }),
  'parcels/share.ts': share({ events: [Filed], with: ['archive'] }),
});

it('shows the other apps, the parts of their flows, and the lag behind an owner that has gone down', async () => {
  const time = new Date().toISOString();
  const sent = (key) => ({
    kind: 'event',
    id: key,
    type: 'Sent',
    version: 1,
    stream: 'parcel',
    key,
    time,
    correlationId: 'batch-7',
    hops: 1,
    data: { id: key, n: 1 },
  });
  const answers = [
    {
      protocol: 1,
      refused: [],
      items: [sent('a'), sent('b')],
      position: '1',
      pending: 1200,
      oldestPending: time,
    },
  ];
  const remotes = {
    reaches: () => true,
    wake: async () => {},
    pull: async () => answers.pop() ?? Promise.reject(new Error('post does not answer')),
  };
  const ui = await openConsole(browser, app, { remotes });
  await ui.idle();

  await ui.go('map');
  const cardOf = (name) => ui.main.getByRole('region', { name: `The app ${name}` });
  await ui.see('Filed', cardOf('archive'));
  await ui.see('unreachable', cardOf('post'));
  await ui.see(/^1,200 were waiting at its last answer/, cardOf('post'));
  await ui.follow('post.Sent');
  await ui.see('from the app post');
  await ui.see('to the app archive');

  await ui.go('subscribers');
  await ui.see(/post does not answer/);
  await ui.see(/^At least 1,200 waiting/);

  await ui.go('flows/batch-7');
  for (const log of ['post.parcel/a', 'post.parcel/b', 'file/a', 'file/b']) await ui.see(log);
});

it("keeps an owner's type and stream apart from the app's own of the same names", async () => {
  const data = z.object({ id: z.string(), note: z.string() });
  const Own = parcels.event('Sent', { ...parcel, data, open: true });
  const ui = await openConsole(
    browser,
    appOf({
      'parcels/post.ts': remote({ app: 'post', events: [Sent] }),
      'parcels/theirs.ts': processor({ on: [Sent], handle() {} }),
      'parcels/ours.ts': processor({ on: [Own], handle() {} }),
    }),
  );
  await ui.post('/events', { type: 'post.Sent', data: { id: 'a', n: 4711 } });
  await ui.post('/events', { type: 'Sent', data: { id: 'a', note: 'by hand' } });
  await ui.idle();

  for (const [stream, own, other] of [
    ['post.parcel', /4711/, /by hand/],
    ['parcel', /by hand/, /4711/],
  ]) {
    await ui.go(`logs/${stream}/a`);
    await ui.see(own);
    expect(await ui.main.innerText()).not.toMatch(other);
  }
  await ui.go('send/Sent');
  await ui.main.getByLabel('note').waitFor();
  await ui.go('map');
  await ui.follow('post.Sent');
  await ui.see('from the app post');
});
