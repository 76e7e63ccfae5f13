// A reader has a domain, a stream and a type with the same names as its owner's, and other data.

import { auth, projection, remote, topic } from 'baton-events';
import { connect, fromApp } from 'baton-events/client';
import { expect, it, onTestFinished } from 'vitest';
import * as z from 'zod/mini';
import { serveLocally } from '../../../lib/targets/embedded/server.ts';
import { virtualClock } from '../../../lib/targets/embedded/virtual-clock.ts';
import { watcher } from '../../behaviour/live.ts';
import { cli } from '../../cli/support/cli.ts';
import { startIssuer } from '../../support/issuer.ts';
import { run } from '../../support/run.ts';
import { appOf, parcel, parcels, Sent } from './apps.ts';

const Own = parcels.event('Sent', {
  ...parcel,
  data: z.object({ id: z.string(), note: z.string() }),
  open: true,
});
const Theirs = fromApp('post', Sent);

const counting = (name, on) =>
  projection({
    name,
    on,
    key: () => 'all',
    initial: 0,
    evolve: (n) => n + 1,
    visible: () => true,
    live: true,
  });

/** The test stands in for the owner. Each of the two types has one event, under the same key. */
async function desk() {
  const clock = virtualClock();
  const issuer = await startIssuer({ now: clock.now });
  onTestFinished(issuer.close);
  const origins = ['https://depot.test'];
  const app = appOf({
    'parcels/auth.ts': auth({ issuer: issuer.issuer, audience: 'test-app', origins }),
    'parcels/post.ts': remote({ app: 'post', events: [Sent] }),
    'parcels/theirs.ts': counting('theirs', [Sent]),
    'parcels/ours.ts': counting('ours', [Own]),
    'parcels/both.ts': topic({ name: 'both', on: [Sent, Own] }),
    'parcels/only.ts': topic({ name: 'only', on: [Sent] }),
  });
  const running = await run(app, { clock });
  const { url, close } = await serveLocally(running.api, 0, origins, running.socket);
  onTestFinished(close);
  const client = connect({ url });
  await client.publish(Theirs, { id: 'a', n: 1 });
  await client.publish(Own, { id: 'a', note: 'ours' });
  await running.idle();
  async function baton(...args) {
    const { code, out, err } = await cli([...args, '--url', url]);
    expect(code, err).toBe(0);
    await running.idle();
    return out;
  }
  return { ...running, client, baton, issuer, base: url, answer: fetch };
}

async function first(events) {
  for await (const event of events) return event;
}

it('keeps them apart in topics and in the typed client, which loses neither', async () => {
  const { client, get, idle } = await desk();
  const typesIn = async (name) => (await get(`/topics/${name}/events`)).body.events.map(({ type }) => type);
  expect([await typesIn('both'), await typesIn('only')]).toEqual([['post.Sent', 'Sent'], ['post.Sent']]);
  expect(await first(client.tail('both', { types: [Theirs] }))).toMatchObject({ data: { n: 1 } });

  await client.call('PUT', '/subscriptions/reader', { body: { topics: ['only'] } });
  await expect(first(client.subscribe('reader', { types: [Sent] }))).rejects.toThrow("fromApp('post', Sent)");
  await idle();
  expect(await first(client.subscribe('reader', { types: [Theirs] }))).toMatchObject({
    event: { type: 'post.Sent' },
    attempt: 1,
  });
});

it('keeps them apart on the live socket', async () => {
  const app = await desk();
  const socket = await watcher(app, { sub: 'ada' }, 'ours/all', 'theirs/all');
  await app.client.publish(Theirs, { id: 'a', n: 2 });
  await app.advance({ seconds: 5 });
  expect(await socket.changed()).toEqual(['theirs/all']);
  await app.client.publish(Own, { id: 'a', note: 'again' });
  await app.advance({ seconds: 5 });
  expect(await socket.changed()).toEqual(['ours/all']);
});

it('keeps them apart on the command line', async () => {
  const { baton } = await desk();
  await baton('publish', 'post.Sent', '{"id":"a","n":2}');
  await baton('publish', 'Sent', '{"id":"a","note":"again"}');
  expect((await baton('tail', 'post.parcel/a', '--no-follow')).match(/\S*Sent.*/g)).toEqual([
    'post.Sent  {"id":"a","n":1}',
    'post.Sent  {"id":"a","n":2}',
  ]);
  expect((await baton('tail', 'parcel/a', '--no-follow')).match(/\S*Sent/g)).toEqual(['Sent', 'Sent']);
  const flows = await baton('flow', 'a', '--all');
  expect(flows.match(/\S*Sent/g)).toEqual(expect.arrayContaining(['Sent', 'post.Sent']));
  const graph = await baton('graph');
  expect(graph).toContain('"post.Sent"');
  expect(graph).toContain('"Sent"');
  const { components } = JSON.parse(await baton('graph', '--format', 'asyncapi'));
  expect(Object.keys(components.messages).sort()).toEqual(['Sent', 'post.Sent']);
});
