// One app of a link ends, or starts again with nothing, while the other lives.

import { expect, it } from 'vitest';
import { appOf, desk, Lost, post, Sent, world } from './apps.ts';

const a = (n) => ({ id: 'a', n });
const feedOf = async ({ post }) =>
  (await post('/feeds/desk', { protocol: 1, types: ['Sent', 'Lost'] })).body.items;

async function linked() {
  const { start } = world();
  const owner = await start('post', post());
  const reader = await start('desk', desk());
  await owner.publish(Sent, a(1));
  await owner.publish(Lost, a(2));
  return { start, owner, reader };
}

it('leaves a reader its copies when the owner is destroyed, and follows a new owner of that name', async () => {
  const { start, owner, reader } = await linked();
  await owner.close();
  await reader.advance({ hours: 1 });
  await reader.post('/rebuilds/trail');
  await reader.advance({ minutes: 1 });
  expect((await reader.get('/lag')).body.remotes).toMatchObject([{ error: 'post is not running' }]);

  await (await start('post', post(), 'empty')).publish(Sent, a(3));
  expect(await reader.view('trail', 'a')).toEqual(['Sent 1', 'Lost 2', 'Sent 3']);
  expect(await reader.incidents()).toEqual([]);
});

it('does not trouble an owner whose reader is destroyed, and gives a new reader of that name everything', async () => {
  const { start, owner, reader } = await linked();
  await reader.close();
  await owner.publish(Sent, a(3));
  await owner.advance({ hours: 1 });
  expect([await owner.incidents(), owner.reports]).toEqual([[], []]);
  expect(await (await start('desk', desk(), 'empty')).view('trail', 'a')).toEqual([
    'Sent 1',
    'Lost 2',
    'Sent 3',
  ]);
});

it('lets a reader remove its remote after the owner has ended the share, and then falls quiet', async () => {
  const { start, reader } = await linked();
  await (await start('post', post([]))).advance({ minutes: 10 });
  const [{ id }] = await reader.incidents();
  await reader.post(`/incidents/${id}/discard`, { reason: 'The post has closed' });
  await reader.settle();
  const alone = await start('desk', appOf({}));
  await alone.advance({ hours: 1 });
  expect([await alone.incidents(), alone.reports]).toEqual([[], []]);
});

it('deletes a feed only once no share names its reader, and fills it again for a new share', async () => {
  const { start, owner, reader } = await linked();
  expect((await owner.call('DELETE', '/app/feeds/desk')).body).toMatchObject({
    status: 409,
    code: 'feed-in-use',
  });
  const alone = await start('post', post([]));
  expect((await alone.call('DELETE', '/app/feeds/dsek')).body).toMatchObject({
    status: 404,
    code: 'unknown-feed',
  });
  const { body: job } = await alone.call('DELETE', '/app/feeds/desk');
  await alone.publish(Sent, a(3));
  await alone.advance({ minutes: 10 });
  expect((await alone.get(`/jobs/${job.id}`)).body).toMatchObject({ status: 'succeeded', done: 2 });

  const again = await start('post', post());
  await again.advance({ minutes: 10 });
  expect((await feedOf(again)).map(({ data }) => data.n)).toEqual([1, 2, 3]);
  expect(await reader.view('trail', 'a')).toEqual(['Sent 1', 'Lost 2', 'Sent 3']);
  expect(await reader.incidents()).toEqual([]);
});
