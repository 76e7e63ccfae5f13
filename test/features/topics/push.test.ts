import { Webhook } from 'standardwebhooks';
import { describe, expect, test, vi } from 'vitest';
import { checkWebhookUrl, mayCall } from '../../../lib/features/topics/push/address-guard.ts';
import { poster } from '../../../lib/features/topics/push/poster.ts';
import { virtualClock } from '../../../lib/targets/embedded/virtual-clock.ts';
import { bus, numbers, receiver } from './support.ts';

const thrice = { kind: 'fixed', seconds: 10, attempts: 3 };

test('a push passes the standardwebhooks check, with a secret that is shown once', async () => {
  const [app, hook] = [await bus({}, { clock: virtualClock(Date.now()) }), await receiver()];
  const { secret } = await app.subscribe({ url: hook.url });
  const later = [
    await app.subscribe({ url: hook.url }),
    await app.status(),
    (await app.get('/subscriptions')).body,
  ];
  expect(JSON.stringify(later)).not.toContain('whsec_');
  await app.send([1], { id: '注文.7', data: { text: '😀' } });
  await app.idle();
  const fresh = (await app.post('/subscriptions/s/rotate-secret')).body.secret;
  const [{ id }] = await app.send([2]);
  await app.advance(86_400);
  await app.send([3]);
  await app.idle();

  const verify = (key, { body, headers }) => new Webhook(key).verify(body, headers);
  const { events } = await app.read();
  expect(verify(secret, hook.calls[0])).toEqual(events[0]);
  expect(() => verify(fresh, hook.calls[0])).toThrow('signature');
  expect([secret, fresh].map((key) => verify(key, hook.calls[1]))).toEqual([events[1], events[1]]);
  expect(hook.calls[1].headers['webhook-id']).toBe(id);
  expect(hook.calls[2].headers['webhook-signature'].split(' ')).toHaveLength(1);
});

test('a failure holds its topic through retries and an incident, and no other', async () => {
  let broken = true;
  const hook = await receiver(({ event }) => (broken && event.data.n === 1 ? 400 : 204));
  const app = await bus();
  await app.subscribe({ url: hook.url, topics: ['a', 'b'], retry: thrice });
  await app.send([1, 2]);
  await app.advance(1);
  await app.send([9], { topics: ['b'] });
  await app.advance(19);
  expect(numbers(hook.calls)).toEqual([1, 9, 1, 1]);
  const [incident] = await app.openIncidents();
  expect(incident).toMatchObject({ attempts: 3, held: 1, error: { message: 'The webhook answered 400' } });
  broken = false;
  await app.post(`/incidents/${incident.id}/retry`);
  await app.idle();
  expect([numbers(hook.calls.slice(4)), (await app.status()).lag]).toEqual([[1, 2], 0]);
});

test.each(['90', 'Tue, 01 Jan 2030 00:01:30 GMT'])('waits for Retry-After: %s', async (value) => {
  const hook = await receiver((_, response) => void response.writeHead(429, { 'retry-after': value }).end());
  const app = await bus();
  await app.subscribe({ url: hook.url, retry: { ...thrice, attempts: 2 } });
  await app.send([1]);
  await app.advance(89);
  expect(hook.calls).toHaveLength(1);
  await app.advance(1);
  expect(hook.calls).toHaveLength(2);
});

test('no answer is a failure, and delays no other subscription', async () => {
  const [silent, prompt, app] = [await receiver(() => undefined), await receiver(), await bus()];
  await app.subscribe({ url: silent.url, ackSeconds: 5, retry: { ...thrice, attempts: 1 } });
  await app.subscribe({ url: prompt.url }, 'prompt');
  await app.send([1]);
  await vi.waitUntil(() => silent.calls.length === 1, { timeout: 20_000, interval: 5 });
  await app.send([2]);
  await vi.waitUntil(async () => (await app.status('prompt')).lag === 0, { timeout: 20_000, interval: 5 });
  app.clock.set(app.clock.now() + 5000);
  await app.idle();
  expect(await app.openIncidents()).toMatchObject([{ error: { code: 'webhook-timeout' } }]);
});

test('a new webhook is not sent the past, unless `from` asks for it', async () => {
  const [fresh, asking, app] = [await receiver(), await receiver(), await bus()];
  await app.send([1]);
  await app.subscribe({ url: fresh.url });
  await app.subscribe({ url: asking.url, from: 'start' }, 'asking');
  await app.send([2]);
  await app.idle();
  expect([numbers(fresh.calls), numbers(asking.calls)]).toEqual([[2], [1, 2]]);
});

test.each([
  ['a 200 whose body is spoiled', 0, 'HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\nnot a chunk'],
  ['a switch of protocols', 1, 'HTTP/1.1 101 Switching\r\nconnection: upgrade\r\nupgrade: other\r\n\r\n'],
  ['an answer that is not HTTP', 1, 'hello'],
])('%s makes %i incidents, at once', async (_, incidents, bytes) => {
  const [hook, app] = [await receiver((_, { socket }) => void socket.write(bytes)), await bus()];
  await app.subscribe({ url: hook.url, retry: { ...thrice, attempts: 1 } });
  await app.send([1]);
  await app.idle();
  expect([hook.calls.length, (await app.openIncidents()).length]).toEqual([1, incidents]);
});

test('a redirect is a failure, and is not followed', async () => {
  const hook = await receiver(
    (_, response) => void response.writeHead(307, { location: '/elsewhere' }).end(),
  );
  const app = await bus();
  await app.subscribe({ url: hook.url, retry: { ...thrice, attempts: 1 } });
  await app.send([1]);
  await app.idle();
  expect(hook.calls.map(({ path }) => path)).toEqual(['/hook']);
  expect((await app.openIncidents())[0].error.message).toContain('Redirects are not followed');
});

test('unordered, a failed event holds no other; a pause keeps its retry, and a move starts afresh', async () => {
  const hook = await receiver(({ event }) => (event.data.n === 1 ? 500 : 200));
  const app = await bus();
  const got = async (seconds = 0) => app.advance(seconds).then(() => numbers(hook.calls.splice(0)).sort());
  await app.subscribe({ url: hook.url, ordered: false, retry: thrice });
  await app.send([1, 2]);
  expect([await got(), (await app.status()).lag]).toEqual([[1, 2], 1]);
  await app.post('/subscriptions/s/pause');
  await app.send([3]);
  expect(await got(60)).toEqual([]);
  await app.post('/subscriptions/s/resume');
  expect(await got()).toEqual([1, 3]);
  await app.post('/subscriptions/s/seek', { to: 'beginning' });
  expect(await got(60)).toEqual([1, 1, 1, 2, 3]);
  expect(await app.openIncidents()).toHaveLength(1);
  await app.call('DELETE', '/subscriptions/s');
  await app.send([4]);
  expect([await got(60), await app.openIncidents()]).toEqual([[], []]);
});

describe('the address guard', () => {
  const [aws, embedded] = [{ allowLoopback: false }, { allowLoopback: true }];
  const notPublic = `10.0.0.1 172.16.0.1 192.168.1.1 169.254.0.1 100.64.0.1 0.0.0.0 224.0.0.1 255.255.255.255 198.18.0.1
    :: fe80::1 fd00::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 2002:a00:1:: fec0::1`;

  test('allows public addresses over https, and loopback only where the target does', () => {
    expect(notPublic.split(/\s+/).filter((address) => mayCall(address, 'https:', embedded))).toEqual([]);
    for (const address of ['8.8.8.8', '2606:4700::1'])
      expect([mayCall(address, 'https:', aws), mayCall(address, 'http:', embedded)]).toEqual([true, false]);
    for (const address of ['127.0.0.2', '::1', '::ffff:127.0.0.1'])
      expect([mayCall(address, 'https:', aws), mayCall(address, 'http:', embedded)]).toEqual([false, true]);
  });

  test('sees through other spellings of an address', () => {
    const hosts = [
      '2130706433',
      '0x7f.1',
      '[::ffff:7f00:1]',
      'LOCALHOST.',
      '012.0.0.1',
      'me:secret@example.com',
    ];
    for (const host of hosts) expect(() => checkWebhookUrl(`https://${host}/`, aws), host).toThrow('url:');
    expect(() => checkWebhookUrl('http://example.com/', embedded)).toThrow('public https');
    expect(checkWebhookUrl('https://example.com/a', aws).pathname).toBe('/a');
  });

  test('checks what a name stands for when it connects', async () => {
    const hook = await receiver();
    const lookup = (_name, _options, done) => done(null, [{ address: '127.0.0.1', family: 4 }]);
    const post = (settings, origin) =>
      poster(settings, lookup)(
        { url: `${origin}:${hook.port}/`, headers: {}, body: '{}' },
        new AbortController().signal,
      );
    await expect(post(aws, 'https://hook.test')).rejects.toThrow('not public');
    await expect(post(aws, 'https://127.0.0.1')).rejects.toThrow('public https');
    expect(hook.calls).toEqual([]);
    expect(await post(embedded, 'http://localhost')).toMatchObject({ status: 200 });
  });
});
