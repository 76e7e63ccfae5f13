import { expect, it, vi } from 'vitest';
import { scan, watcher } from '../../behaviour/live.ts';
import { startDepot } from './support.ts';

it('sends no notice for a view that nobody watches, and misses none once someone does', async () => {
  const depot = await startDepot();
  const send = vi.spyOn(depot.runtime.queues, 'send');
  async function noticedViews(parcel: string) {
    send.mockClear();
    await scan(depot, parcel, 'ada', 's0');
    return send.mock.calls
      .flatMap(([wakeups]) => wakeups)
      .flatMap(({ message }) => (message.kind === 'row-changed' ? message.view : []));
  }
  expect(await noticedViews('p0')).toEqual([]);

  const ada = await watcher(depot, { sub: 'ada' }, 'parcels');
  expect(await noticedViews('p1')).toEqual(['parcels']);
  expect(await ada.changed()).toEqual(['parcels']);

  await depot.advance(3 * 3600);
  expect(await noticedViews('p2')).toEqual([]);
});
