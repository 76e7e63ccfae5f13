import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { connect } from '../../lib/client/index.ts';
import { serveLocally } from '../../lib/targets/embedded/server.ts';
import { Ordered, order, ordered, shopApp } from '../ops/erasure/shop.ts';
import { keepBusy, rawStore } from '../support/erasing.ts';
import { run, tempFolder } from '../support/run.ts';
import { cli } from './support/cli.ts';

const ada = 'ada/?@example.com';

/** A minute passes whenever the job is asked for. */
async function shop(app = shopApp({ Ordered })) {
  const running = await run(app);
  keepBusy(running.runtime);
  const urls = [];
  const { url, close } = await serveLocally(async (request, sender) => {
    urls.push(request.url);
    if (request.method === 'GET') await running.advance(60);
    return running.api(request, sender);
  }, 0);
  onTestFinished(close);
  await running.publish(Ordered, order('a\u001b[31m', ada, 'phone-1'));
  await running.publish(Ordered, order('b', 'bob', 'phone-2'));
  return {
    ...running,
    url,
    urls,
    baton: (args, io?) => cli([...args, '--url', url], io),
    phones: async () => (await rawStore(running.runtime)).match(/phone-\d/g).sort(),
  };
}

it('says what would go, and erases only after a yes', async () => {
  const { baton, phones, urls } = await shop();
  const dry = await baton(['erase', ada, '--dry-run']);
  expect(dry.out).toMatch(/^Would erase .*\n {2}events: 1\n {4}Ordered at 1 in order\/a/);
  expect(dry.out).not.toContain('\u001b');
  expect(await baton(['erase', ada])).toMatchObject({ code: 2, err: expect.stringContaining('--yes') });
  expect(await baton(['erase', ada], { answer: 'n' })).toMatchObject({ code: 2, out: '' });
  expect(await phones()).toEqual(['phone-1', 'phone-2']);

  const erased = await baton(['erase', ada], { answer: 'y' });
  expect(erased).toMatchObject({ code: 0, out: expect.stringMatching(/^Erased .*events: 1/s) });
  expect(erased.err).toMatch(/Would erase.*cannot be undone.*waiting for work in flight/s);
  expect(await phones()).toEqual(['phone-2']);
  expect(urls.filter((url) => url.includes('example.com'))).toEqual([]);
  expect((await baton(['tail', 'order/a\u001b[31m', '--no-follow'])).out).toContain('Ordered (erased)');
  expect((await baton(['erase', ada, '--dry-run'])).out).toMatch(/^Nothing/);
});

it('does not count an app that it cannot reach among the erased places', async () => {
  const { baton, post } = await shop();
  await post('/import', [{ kind: 'reader', app: 'club', types: ['Ordered'] }]);
  const { out } = await baton(['erase', ada, '--yes']);
  expect(out).toMatch(/\nThese apps may keep their copies.*\n {2}Ordered in the app club\n$/);
  expect(out).not.toContain('readers');
});

it('prints JSON, and can leave the job to run', async () => {
  const { baton, phones, advance, get } = await shop();
  expect((await baton(['erase', ada, '--dry-run', '--json'])).json()).toMatchObject({ found: { events: 1 } });
  const { id } = (await baton(['erase', ada, '--yes', '--no-wait', '--json'])).json();
  await advance(600);
  expect((await get('/erasures')).body.erasures).toMatchObject([{ id, finishedAt: expect.any(String) }]);
  expect(await phones()).toEqual(['phone-2']);
});

it("exports a subject's data to a private file, and erases nothing", async () => {
  const { baton, phones } = await shop();
  const file = join(tempFolder(), 'ada.jsonl');
  expect((await baton(['erase', ada, '--export', file])).out).toMatch(
    /^Exported 1 item .* Nothing was erased/,
  );
  const text = readFileSync(file, 'utf8');
  expect(JSON.parse(text)).toMatchObject({ place: 'events', data: { data: { phone: 'phone-1' } } });
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect((await baton(['erase', 'bob', '--export', file])).code).toBe(2);
  expect((await baton(['erase', ada, '--export', '-', '--yes'])).out).toBe(text);
  expect(await phones()).toEqual(['phone-1', 'phone-2']);
});

it('fails for an app that declares nothing personal', async () => {
  const { baton } = await shop(shopApp({ Ordered: ordered({ personal: undefined }) }));
  expect(await baton(['erase', ada, '--yes'])).toMatchObject({
    code: 1,
    err: expect.stringContaining('`personal`'),
  });
});

it.each(['client', 'test app'])('exports and erases through the %s', async (kind) => {
  const app = await shop();
  const api = kind === 'client' ? connect({ url: app.url }) : app;
  const items = [];
  for await (const item of await api.exportSubject(ada)) items.push(item);
  expect(items).toMatchObject([{ data: { data: { phone: 'phone-1' } } }]);
  expect(await api.erase(ada, { dryRun: true })).toMatchObject({ found: { events: 1 } });
  expect(await app.phones()).toEqual(['phone-1', 'phone-2']);
  expect(await api.erase(ada)).toMatchObject({ found: { events: 1 } });
  expect(await app.phones()).toEqual(['phone-2']);
  await expect(api.erase('')).rejects.toMatchObject({ status: 400 });
});
