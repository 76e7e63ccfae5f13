import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { bus, numbers, upTo } from './support.ts';

const twice = { ackSeconds: 10, retry: { kind: 'fixed', seconds: 1, attempts: 2 } };

async function subscribed(settings = {}, ns = [1, 2, 3]) {
  const app = await bus();
  await app.subscribe(settings);
  await app.send(ns);
  return app;
}

test('starts at the beginning, or where `from` says', async () => {
  const app = await bus();
  const [first] = await app.send([1, 2]);
  await app.advance(5);
  await app.send([3]);
  const starts = [
    [undefined, [1, 2, 3]],
    ['now', []],
    ['LATEST', []],
    ['earliest', [1, 2, 3]],
    ['beginning', [1, 2, 3]],
    [first.id, [2, 3]],
    ['2030-01-01T00:00:01Z', [3]],
  ];
  for (const [index, [from, expected]] of starts.entries()) {
    await app.subscribe({ from }, `s${index}`);
    expect(numbers(await app.pull({}, `s${index}`))).toEqual(expected);
  }
});

test('in order, a topic has one lease at a time, and other topics go on', async () => {
  const app = await subscribed({ topics: ['a', 'b'] });
  const first = await app.pull({ limit: 2 });
  await app.send([9], { topics: ['b'] });
  expect(numbers(await app.pull())).toEqual([9]);
  await app.ack([first[1]]);
  const waiting = app.pull({ wait: 20 });
  expect(await app.pull()).toEqual([]);
  await app.ack([first[0]]);
  expect(numbers(await waiting)).toEqual([3]);
  expect((await app.status()).lag).toBe(2);
});

test('what is not acknowledged comes again, and becomes an incident though nobody pulls', async () => {
  const app = await subscribed(twice);
  const first = await app.pull();
  await app.ack([first[0]]);
  const waiting = app.pull({ wait: 20 });
  await app.advance(10);
  expect((await waiting).map(({ attempt, event }) => [event.data.n, attempt])).toEqual([
    [2, 2],
    [3, 1],
  ]);
  await app.advance(10);
  const [incident] = await app.openIncidents();
  expect(incident).toMatchObject({ subscriber: 's', attempts: 2, held: 1, event: { data: { n: 2 } } });
  expect([await app.ack([(await waiting)[0]]), await app.pull()]).toEqual([{ accepted: 0 }, []]);
  expect(await app.status()).toMatchObject({ lag: 2, held: 1 });

  await app.post(`/incidents/${incident.id}/retry`, { data: { n: 20 } });
  const again = await app.pull();
  expect(again).toMatchObject([{ attempt: 1, event: { data: { n: 20 } } }, { event: { data: { n: 3 } } }]);
  await app.ack(again);
  await app.advance(60);
  expect([(await app.status()).lag, await app.openIncidents()]).toEqual([0, []]);
});

test('a late ack counts until the event is pulled again, and never frees the next lease', async () => {
  const app = await subscribed({ ackSeconds: 10 });
  const slow = await app.pull({ limit: 2 });
  await app.advance(11);
  expect(await app.ack([slow[0]])).toEqual({ accepted: 1 });
  const second = await app.pull({ limit: 1 });
  expect([await app.ack(slow), await app.nack(slow), await app.pull()]).toEqual([
    { accepted: 0 },
    { accepted: 0 },
    [],
  ]);
  await app.ack(second);
  expect(numbers([...second, ...(await app.pull())])).toEqual([2, 3]);
});

test('a nack waits as the policy says, blames one event, and a release blames none', async () => {
  const app = await subscribed({ retry: { kind: 'exponential', seconds: 10, attempts: 3, jitter: 0 } });
  await app.release(await app.pull());
  const first = await app.pull();
  await app.nack([first[1]]);
  await app.ack([first[0]]);
  for (const [seconds, expected] of [
    [10, [2, 3]],
    [20, [2]],
  ]) {
    await app.advance(seconds - 1);
    expect(await app.pull()).toEqual([]);
    await app.advance(1);
    const batch = await app.pull();
    expect(numbers(batch)).toEqual(expected);
    await app.post('/subscriptions/s/nack', {
      receipts: batch.map(({ receipt }) => receipt),
      reason: 'No such SKU',
    });
  }
  const [incident] = await app.openIncidents();
  expect(incident).toMatchObject({ attempts: 3, error: { message: 'No such SKU' } });
  await app.post(`/incidents/${incident.id}/discard`);
  expect(await app.pull()).toMatchObject([{ attempt: 1, event: { data: { n: 3 } } }]);
});

test('unordered, leases run side by side and an incident holds nothing', async () => {
  const app = await subscribed({ ...twice, ordered: false }, upTo(120));
  const [most, rest] = [await app.pull({ limit: 100 }), await app.pull({ limit: 100 })];
  expect(numbers([...most, ...rest])).toEqual(upTo(120));
  await app.ack(rest);
  await app.advance(10);
  expect(await app.pull({ limit: 1000 })).toHaveLength(100);
  await app.advance(10);
  const incidents = await app.openIncidents();
  expect([incidents.length, (await app.status()).lag]).toEqual([100, 100]);
  await app.send([500]);
  await app.post(`/incidents/${incidents[0].id}/retry`);
  await app.post(`/incidents/${incidents[1].id}/discard`);
  await app.idle();
  expect(numbers(await app.pull())).toEqual([incidents[0].event.data.n, 500]);

  await app.ok(app.post('/subscriptions/s/seek', { to: 'now' }));
  expect([await app.openIncidents(), (await app.status()).lag]).toEqual([[], 0]);
});

test.each([true, false])(
  'a discard takes its event off the lag at once, with ordered: %s',
  async (ordered) => {
    const app = await subscribed({ ordered, retry: { kind: 'fixed', attempts: 1 } }, [1]);
    await app.nack(await app.pull());
    await app.post(`/incidents/${(await app.openIncidents())[0].id}/discard`);
    await app.idle();
    expect([await app.status(), await app.pull()]).toMatchObject([{ lag: 0, held: 0 }, []]);
  },
);

test('consumers that come at once do not race each other for the store', async () => {
  const app = await subscribed({ ordered: false }, upTo(30));
  const write = vi.spyOn(app.runtime.store, 'write');
  const batches = await Promise.all(upTo(30).map(() => app.pull({ limit: 1 })));
  await Promise.all(batches.map((batch) => app.ack(batch)));
  expect([new Set(numbers(batches.flat())).size, (await app.status()).lag]).toEqual([30, 0]);
  expect(write).toHaveBeenCalledTimes(60);
});

test('is paused, resumed, moved, changed and deleted', async () => {
  const app = await subscribed();
  await app.post('/subscriptions/s/pause');
  expect(await app.pull()).toEqual([]);
  const waiting = app.pull({ wait: 20 });
  await app.post('/subscriptions/s/resume');
  const before = await waiting;
  await app.post('/subscriptions/s/seek', { to: before[0].event.id });
  expect(await app.ack(before)).toEqual({ accepted: 0 });
  await app.subscribe({ topics: ['a', 'b'], ackSeconds: 5 });
  const moved = await app.pull();
  expect(numbers(moved)).toEqual([2, 3]);
  expect((await app.get('/subscriptions')).body).toMatchObject({
    subscriptions: [{ name: 's', lag: 2 }],
    cursor: null,
  });

  expect((await app.call('DELETE', '/subscriptions/s')).status).toBe(204);
  expect((await app.post('/subscriptions/s/pull')).status).toBe(404);
  await app.subscribe({ from: 'beginning' });
  expect(numbers(await app.pull())).toEqual([1, 2, 3]);
  expect(await app.ack([...before, ...moved])).toEqual({ accepted: 0 });
});

test('reconciling makes up for a lost timer', async () => {
  const app = await subscribed({ ...twice, retry: { kind: 'fixed', attempts: 1 } });
  const lost = vi.spyOn(app.runtime.queues, 'send').mockResolvedValue();
  await app.pull();
  await app.advance(60);
  lost.mockRestore();
  expect(await app.openIncidents()).toEqual([]);
  await app.post('/reconcile');
  await app.idle();
  expect(await app.openIncidents()).toHaveLength(1);
});

test.each([
  ['PUT', 's', { topics: [] }, 400, 'body.topics'],
  ['PUT', 's', { topics: ['nowhere'] }, 404, 'no topic "nowhere"'],
  ['PUT', 'a%20b', { topics: ['a'] }, 400, 'name: must be'],
  ['PUT', 't', { topics: ['a'], from: 'yesterday' }, 404, 'from:'],
  ['PUT', 't', { topics: ['a'], retry: { kind: 'fixed', attempts: 0 } }, 400, 'retry.attempts'],
  ['PUT', 't', { topics: ['a'], url: 'file:///x' }, 400, 'url:'],
  ['PUT', 's', { topics: ['a'], ordered: false }, 409, 'ordered:'],
  ['PUT', 'shop._courier', { topics: ['a'] }, 409, 'name:'],
  ['POST', 's/pull', { limit: 1001 }, 400, 'body.limit'],
  ['POST', 's/ack', { receipts: ['nonsense'] }, 400, 'receipts[0]'],
  ['POST', 's/rotate-secret', undefined, 409, 'no secret'],
])('%s /subscriptions/%s refuses %j', async (method, path, body, status, detail) => {
  const answer = await (await subscribed()).call(method, `/subscriptions/${path}`, body);
  expect(answer).toMatchObject({ status, body: { detail: expect.stringContaining(detail) } });
});

test.each([true, false])('any mix of answers loses nothing, with ordered: %s', async (ordered) => {
  const step = fc.tuple(
    fc.constantFrom('pull', 'pull', 'ack', 'nack', 'release', 'wait', 'retry'),
    fc.nat(63),
  );
  const app = await bus();
  await app.send(upTo(12));
  const property = fc.asyncProperty(fc.array(step, { minLength: 20, maxLength: 40 }), async (steps) => {
    await app.call('DELETE', '/subscriptions/s');
    await app.subscribe({ ...twice, ordered, from: 'beginning' });
    const held = [];
    const acked = new Set<number>();
    const actions = {
      async pull(n) {
        const batch = await app.pull({ limit: (n % 4) + 1 });
        const open = upTo(12).filter((number) => !acked.has(number));
        expect(numbers(batch)).toEqual(
          ordered ? open.slice(0, batch.length) : open.filter((number) => numbers(batch).includes(number)),
        );
        held.unshift(...batch);
        return batch;
      },
      async ack(n, delivery = held[n % 6]) {
        if (delivery && (await app.ack([delivery])).accepted) acked.add(delivery.event.data.n);
      },
      nack: (n) => app.nack(held.slice(n % 6, (n % 6) + 2)),
      release: (n) => app.release(held.slice(n % 6, (n % 6) + 1)),
      wait: (n) => app.advance(n % 12),
      async retry() {
        for (const { id } of await app.openIncidents()) await app.post(`/incidents/${id}/retry`);
        await app.idle();
      },
    };
    for (const [action, n] of steps) await actions[action](n);
    await app.advance(11);
    await actions.retry();
    for (let batch = await actions.pull(3); batch.length > 0; batch = await actions.pull(3))
      for (const delivery of batch) await actions.ack(0, delivery);
    expect([acked.size, (await app.status()).lag]).toEqual([12, 0]);
  });
  await fc.assert(property, { seed: 6, numRuns: 8 });
});
