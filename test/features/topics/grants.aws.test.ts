import { expect, test } from 'vitest';
import { topicKey } from '../../../lib/features/topics/stored.ts';
import { deployOnMoto } from '../../targets/aws/harness/suite.ts';

// The paths that delete, or that use blobs. The harness fails a test in which IAM refuses a call.
const aws = await deployOnMoto({ folder: 'lambdas' });

async function post(path: string, body?: unknown) {
  const answer = await aws.post(path, body);
  await aws.idle();
  expect(answer.status, JSON.stringify(answer.body)).toBeLessThan(300);
  return answer.body;
}

test('a large delayed event becomes an incident of an unordered pull, and comes back from it', async () => {
  await aws.put('/topics/t');
  await aws.put('/subscriptions/s', { topics: ['t'], ordered: false, retry: { kind: 'fixed', attempts: 1 } });
  const data = 'x'.repeat(300_000);
  const deliverAt = new Date(aws.ports.clock.now() + 60_000).toISOString();
  await post('/events', { type: 'large', data, topics: ['t'], deliverAt });
  await aws.advance(180);
  expect((await post('/subscriptions/s/pull')).deliveries).toHaveLength(1);
  await aws.advance(180);
  const [incident] = (await aws.get('/incidents?subscriber=s')).body.incidents;
  await post(`/incidents/${incident.id}/retry`);
  const { deliveries } = await post('/subscriptions/s/pull');
  expect(deliveries.map(({ event }) => event.data === data)).toEqual([true]);
  await post('/subscriptions/s/seek', { to: 'now' });
  expect((await aws.call('DELETE', '/subscriptions/s')).status).toBe(204);
});

test('a reply queue is removed when its caller has died', async () => {
  const { name } = await post('/reply-queues', { seconds: 600 });
  await post(`/commands/PostComment?wait=0&replyTo=${name}`, { email: 'a@example.com', text: 'Fine.' });
  expect((await aws.get(`/reply-queues/${name}`)).body.events).toHaveLength(1);
  await post('/events', { type: 'large', data: 'x'.repeat(300_000), topics: [name] });
  await aws.advance(900);
  expect(await aws.ports.store.get(topicKey(name))).toBeUndefined();
  expect((await aws.ports.store.query(`log#topic:${name}#0`)).items).toEqual([]);
});

test('an event is found by its id in a topic and in its own log, and by its type', async () => {
  const price = { type: 'PriceChanged', data: { symbol: 'a/b?%', cents: 41_234 } };
  await post('/events', [price, { ...price, id: 'own/id?%' }]);
  const { events, older } = (await aws.get('/topics/ticker.prices/history?limit=1')).body;
  expect({ events, older }).toMatchObject({ events: [{ id: 'own/id?%' }], older: 1 });
  const [id, key] = ['own/id?%', 'a/b?%'].map(encodeURIComponent);
  expect((await aws.get(`/topics/ticker.prices/history/-?pathEnd=${id}`)).body).toEqual(events[0]);
  expect((await aws.get(`/positions/price/-?pathEnd=${key}&event=${id}`)).body).toEqual({
    end: 2,
    sequence: 2,
  });
  expect((await aws.get('/flows?find=PriceChanged')).body.flows).toHaveLength(2);
  expect((await aws.get(`/matches?find=${key}`)).status).toBe(200);
});
