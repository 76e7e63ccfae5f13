import { fileURLToPath } from 'node:url';
import { expect, it } from 'vitest';
import { deployOnMoto } from '../targets/aws/harness/suite.ts';

const version = (name: string) => ({ folder: fileURLToPath(new URL(`./growing/${name}`, import.meta.url)) });
const aws = await deployOnMoto(version('before'));

async function sell() {
  await aws.post('/events', { type: 'Sold', data: { id: 'a' } });
  await aws.idle();
}

const linesOf = (subscriber: string) => aws.logs.filter((line) => line.subscriber === subscriber);

it("logs by itself, and through Powertools' logger with its middleware", async () => {
  await sell();
  const [{ id: eventId, correlationId }] = await aws.log('sale', 'a');
  const fields = { level: 'INFO', key: 'a', eventId, correlationId };
  expect(linesOf('shop.file')).toMatchObject([{ ...fields, message: 'Filed the sale' }]);
  expect(linesOf('shop.mail')).toMatchObject([
    { ...fields, service: 'shop', template: 'receipt', function_request_id: expect.any(String) },
  ]);
});

it('handles each event once while `emits` grows and shrinks', async () => {
  for (const templates of [await aws.synthesize(version('after')), aws.templates]) {
    await aws.deploy(templates);
    await sell();
  }
  await aws.post('/reconcile');
  await aws.idle();

  const events = await aws.log('sale', 'a');
  expect(events.map(({ type }) => type)).toEqual(['Sold', 'Sold', 'Mailed', 'Sold']);
  expect(await aws.log('file', 'a')).toHaveLength(2);
  const sold = events.filter(({ type }) => type === 'Sold').map(({ id }) => id);
  for (const id of ['shop.mail', 'shop.file'])
    expect(linesOf(id).map(({ eventId }) => eventId)).toEqual(sold);
});
