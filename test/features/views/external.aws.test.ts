import { expect, it } from 'vitest';
import { registrationKey } from '../../../lib/core/runtime/registry.ts';
import { updateRecord } from '../../../lib/core/store/records.ts';
import { deployOnMoto } from '../../targets/aws/harness/suite.ts';

const aws = await deployOnMoto({ folder: 'test/fixtures/scores' });
const score = () => aws.post('/events', { type: 'Scored', data: { match: 'm' } });
async function stepsWithin(seconds: number) {
  await aws.advance(seconds);
  return aws.logs.splice(0).flatMap(({ step }) => step ?? []);
}

it('writes, rebuilds and runs the hooks of an external projection within its grants', async () => {
  expect(await stepsWithin(300)).toEqual(['1: activate']);
  await score();
  expect(await stepsWithin(10)).toEqual(['1: event 1']);
  await aws.post('/rebuilds/table');
  expect(await stepsWithin(300)).toEqual(['2: event 1', '2: activate', '1: drop']);
});

it('keeps a wake-up while its code has no generation', async () => {
  const key = registrationKey('game.table');
  const own = await updateRecord<{ generations: object[] }>(aws.ports, key, () => undefined);
  await updateRecord(aws.ports, key, () => ({ ...own, generations: [] }));
  await aws.advance(10);
  await score();
  expect(await stepsWithin(30)).toEqual([]);
  await updateRecord(aws.ports, key, () => own);
  expect(await stepsWithin(30)).toEqual(['2: event 2']);
});
