import { processor } from 'baton-events';
import { expect, test, vi } from 'vitest';
import * as z from 'zod';
import { bus, shop } from './support.ts';

const Double = shop.command('Double', { data: z.number(), result: z.number(), open: true });
const files = {
  'shop/double.ts': { default: processor({ on: [Double], handle: ({ data }) => Double.reply(data * 2) }) },
};

test('gets each reply once, and leaves nothing behind when its caller dies', async () => {
  const app = await bus(files);
  const { store, queues } = app.runtime;
  const writes = vi.spyOn(store, 'write');
  const { send } = queues;
  vi.spyOn(queues, 'send').mockImplementation((wakeups) => send([...wakeups, ...wakeups]));

  const { name } = await app.ok(app.post('/reply-queues', { seconds: 60 }));
  const { correlationId } = await app.ok(app.post(`/commands/Double?wait=0&replyTo=${name}`, 21));
  await app.idle();
  await app.send([1], { topics: [name] });
  expect((await app.ok(app.get(`/reply-queues/${name}`))).events).toMatchObject([
    { type: 'Double.reply', correlationId, data: { result: 42 } },
    { type: 'note' },
  ]);
  expect((await app.get('/topics')).body.topics).toHaveLength(2);

  const keys = writes.mock.calls
    .flat(2)
    .flatMap(({ put }) => (`${put?.pk}${put?.sk}`.includes(name) ? put : []));
  expect(keys.length).toBeGreaterThanOrEqual(4);
  await app.advance(60);
  expect((await app.get(`/reply-queues/${name}`)).status).toBe(404);
  expect((await app.post(`/commands/Double?replyTo=${name}`, 1)).status).toBe(404);
  await app.advance(120);
  expect((await store.getMany(keys)).filter(Boolean)).toEqual([]);
});

test('is no way to read a topic', async () => {
  const app = await bus(files);
  const answers = [
    await app.get('/reply-queues/a'),
    await app.call('DELETE', '/reply-queues/a'),
    await app.post('/commands/Double?replyTo=a', 1),
  ];
  expect(answers.map(({ status }) => status)).toEqual([404, 404, 404]);
});

test("deletes a large reply's blob with its queue", async () => {
  const Repeat = shop.command('Repeat', { data: z.string(), result: z.string(), open: true });
  const repeat = processor({ on: [Repeat], handle: ({ data }) => Repeat.reply(data.repeat(150_000)) });
  const app = await bus({ 'shop/repeat.ts': { default: repeat } });
  const blobs = async () => (await app.runtime.blobs.list('log/')).items;

  const { name } = await app.ok(app.post('/reply-queues', { seconds: 60 }));
  await app.ok(app.post(`/commands/Repeat?wait=0&replyTo=${name}`, '"x"'));
  await app.idle();
  expect(await blobs()).toHaveLength(1);
  await app.advance(300);
  expect(await blobs()).toEqual([]);
});
