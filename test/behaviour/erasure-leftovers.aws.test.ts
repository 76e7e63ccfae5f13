import { expect, it } from 'vitest';
import { ended, erase, rawStore } from '../support/erasing.ts';
import { deployOnMoto } from '../targets/aws/harness/suite.ts';
import { erasureOfLeftovers, letter, peopleIn, postOffice, queueWithReplies } from './erasure-leftovers.ts';

const aws = await deployOnMoto({ folder: postOffice('before') });
const { store, blobs } = aws.ports;

const raw = () => rawStore(aws.ports);

const timers = [];
aws.cloud.gateway.use((call, next) => {
  if (call.service === 'scheduler' && call.input.Target.Input.includes('unused-blob'))
    timers.push(JSON.stringify(call.input));
  return next();
});

it('brings back the blobs of a reply queue that a restored table has, and erases them again', async () => {
  const letters = ['ada', 'bob'].map((person) => letter(`kept-${person}`, person, 'restored'));
  const queue = await queueWithReplies(aws, 86_400, letters);
  const backup = await store.scan();
  expect(backup.more).toBe(false);
  await aws.call('DELETE', `/reply-queues/${queue}`);
  await aws.advance(600);
  await erase(aws, 'ada');
  expect((await blobs.list('log/topic:')).items).toEqual([]);

  for (const { pk, sk } of (await store.scan()).items) await store.write([{ delete: { pk, sk } }]);
  for (const put of backup.items) await store.write([{ put }]);
  // The switch to a restored table runs the deploy's steps again, as this change of their properties does.
  const templates = structuredClone(aws.templates);
  for (const { Properties } of templates.flatMap(({ Resources }) => Object.values(Resources)))
    if (Properties?.Step === 'after') Properties.Again = 'yes';
  await aws.deploy(templates);
  const { jobs } = (await aws.get('/jobs')).body;
  expect(await ended(aws, jobs.find(({ by }) => by === 'restore').id)).toMatchObject({ status: 'succeeded' });
  const { events } = (await aws.get(`/reply-queues/${queue}`)).body;
  expect(events.map(({ data }) => data.result?.slice(0, 15)).sort()).toEqual(['restored-of-bob', undefined]);
  expect(await peopleIn({ raw }, 'restored')).toEqual(['bob']);

  await aws.call('DELETE', `/reply-queues/${queue}`);
  await aws.advance(600);
  await erase(aws, 'nobody');
});

erasureOfLeftovers(async () => ({
  ...aws,
  raw,
  timers,
  async withoutClaims() {
    await aws.deploy(await aws.synthesize({ folder: postOffice('after') }));
    return { ...aws, raw };
  },
}));
