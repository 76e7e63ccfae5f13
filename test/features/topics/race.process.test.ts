import { defineApp } from 'baton-events';
import { connect } from 'baton-events/client';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { apiOf } from '../../../lib/compose/routes.ts';
import { served } from '../../client/support.ts';
import { receiver, upTo } from './support.ts';

const EVENTS = 5000;
const topics = ['left', 'right'];

test('8 publishers race 5,000 events into two topics, and every kind of reader gets them all in order', async () => {
  const app = await served(defineApp({}));
  const dice = fc.sample(fc.noBias(fc.nat(99)), { seed: 6, numRuns: 997 });
  let throws = 0;
  const roll = () => dice[throws++ % dice.length];
  const byTopic = () => ({ left: [], right: [] });
  const [tailed, pulled, pushed] = [byTopic(), byTopic(), byTopic()];
  let failures = 0;
  const hook = await receiver(({ event }) => {
    if (roll() < 3) return ++failures && 503;
    pushed[event.stream].push(event.id);
    return 200;
  });

  const baton = connect({ url: app.url });
  const retry = { kind: 'fixed', seconds: 0, attempts: 50 };
  for (const topic of topics) await baton.call('PUT', `/topics/${topic}`);
  await baton.call('PUT', '/subscriptions/hook', { body: { topics, retry, url: hook.url } });
  await baton.call('PUT', '/subscriptions/workers', { body: { topics, retry, ackSeconds: 600 } });

  // A third go to both topics. Every tenth batch is sent by two publishers.
  const events = upTo(EVENTS).map((n) => ({
    id: `e${n}`,
    type: 'n',
    data: n,
    topics: [['left'], ['right'], topics][n % 3],
  }));
  const batches = upTo(EVENTS / 20).flatMap((n) =>
    Array(n % 10 ? 1 : 2).fill(events.slice(n * 20, n * 20 + 20)),
  );
  const total = events.flatMap((event) => event.topics).length;
  const stop = new AbortController();
  const shares = [0, 0];

  const tails = topics.map(async (topic) => {
    const size = events.filter((event) => event.topics.includes(topic)).length;
    for await (const { id } of baton.tail(topic, { limit: 70 })) if (tailed[topic].push(id) === size) return;
  });
  const consumers = shares.map(async (_, consumer) => {
    for await (const { event, nack } of baton.subscribe('workers', { limit: 100, signal: stop.signal })) {
      if (roll() === 0) {
        nack();
        continue;
      }
      pulled[event.stream].push(event.id);
      shares[consumer]++;
      if (shares[0] + shares[1] === total) stop.abort();
    }
  });
  const publishers = upTo(8).map(async (publisher) => {
    // A runtime of its own, as a Lambda has: it shares no commits with the others, and really races them.
    const api = apiOf({ ...app, runtime: { ...app.runtime } });
    const own = connect({ url: app.url, fetch: (request) => api(request, { actor: 'publisher' }) });
    const receipts = [];
    for (const batch of batches.filter((_, index) => index % 8 === publisher))
      receipts.push(...(await own.publishAll(batch)));
    return receipts;
  });
  const receipts = (await Promise.all(publishers)).flat();
  await Promise.all([...tails, ...consumers]);
  await app.idle();

  expect([receipts.length, receipts.filter(({ duplicate }) => !duplicate).length]).toEqual([5500, EVENTS]);
  for (const topic of topics) {
    const stored = [];
    const { size } = await baton.call('GET', `/topics/${topic}`);
    for await (const { id } of baton.tail(topic, { limit: 1000 })) if (stored.push(id) === size) break;
    const sent = events.filter((event) => event.topics.includes(topic)).map(({ id }) => id);
    expect(stored.toSorted()).toEqual(sent.toSorted());
    expect([tailed[topic], pulled[topic], pushed[topic]]).toEqual([stored, stored, stored]);
  }
  expect(Math.min(failures, ...shares)).toBeGreaterThan(0);
  expect((await baton.call('GET', '/subscriptions')).subscriptions).toMatchObject([{ lag: 0 }, { lag: 0 }]);
});
