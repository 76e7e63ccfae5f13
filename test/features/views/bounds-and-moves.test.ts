import { expect, it } from 'vitest';
import { laggingIndex } from '../../support/lagging-index.ts';
import { parcels, postOffice, publish, times } from '../../support/parcels.ts';
import { run } from '../../support/run.ts';

const keysOf = async (baton, query) =>
  (await baton.get(`/views/parcels?${query}`)).body.items.map(({ key }) => key);

it('takes a date for its whole day', async () => {
  const baton = await run(postOffice({ parcels }));
  const moments = {
    before: '2030-01-01T23:59:59.999Z',
    first: '2030-01-02T00:00:00Z',
    last: '2030-01-02T23:59:59.999Z',
    after: '2030-01-03',
  };
  await publish(
    baton,
    'Posted',
    Object.entries(moments).map(([id, at]) => ({ id, at })),
  );
  await baton.idle();
  expect(await keysOf(baton, 'at.lte=2030-01-02')).toEqual(['before', 'first', 'last']);
  expect(await keysOf(baton, 'at.lt=2030-01-02')).toEqual(['before']);
  expect(await keysOf(baton, 'at.gte=2030-01-02')).toEqual(['first', 'last', 'after']);
  expect(await keysOf(baton, 'at.gt=2030-01-02')).toEqual(['after']);
  expect(await keysOf(baton, 'at=2030-01-02')).toEqual(['first', 'last']);
});

it('gives a row that has moved in its new place, while the index still has the old', async () => {
  const baton = await run(postOffice({ parcels }));
  const index = laggingIndex(baton.runtime.store);
  await publish(
    baton,
    'Posted',
    times(5, (n) => ({ id: `p${n}`, grams: 10 * n })),
  );
  await baton.idle();
  index.freeze();
  await publish(baton, 'Posted', [
    { id: 'p0', grams: 99 },
    { id: 'p3', grams: 5 },
  ]);
  await baton.idle();
  expect(await keysOf(baton, 'sort=grams')).toEqual(['p3', 'p1', 'p2', 'p4', 'p0']);
  expect(await keysOf(baton, 'sort=-grams')).toEqual(['p0', 'p4', 'p2', 'p1', 'p3']);
  expect(await keysOf(baton, 'sort=grams&limit=2')).toEqual(['p3', 'p1']);
});
