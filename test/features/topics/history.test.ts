import { topic } from 'baton-events';
import { expect, it } from 'vitest';
import { Noted, postOffice, publish, times } from '../../support/parcels.ts';
import { run } from '../../support/run.ts';

const app = postOffice({ notes: topic({ name: 'notes', on: [Noted], partitions: 3 }) });

it('reads several partitions backwards, in the reverse of the order forwards, whatever arrives meanwhile', async () => {
  const baton = await run(app);
  for (let round = 0; round < 4; round++) {
    await publish(
      baton,
      'Noted',
      times(10, (n) => ({ id: `p${n % (round + 2)}` })),
    );
    await baton.advance(1);
  }
  const forwards = (await baton.get('/topics/notes/events')).body.events;

  const backwards = [];
  for (let cursor = ''; cursor !== null; ) {
    const { body } = await baton.get(`/topics/notes/history?limit=7${cursor && `&cursor=${cursor}`}`);
    backwards.push(...body.events);
    expect(body.older).toBe(40 - backwards.length);
    await publish(baton, 'Noted', [{ id: 'late' }]);
    await baton.idle();
    expect((await baton.get(`/topics/notes/history?limit=7&cursor=${body.end}`)).body).toEqual(body);
    cursor = body.cursor;
  }
  expect(backwards).toEqual(forwards.toReversed());
  expect((await baton.get('/topics/notes/history?cursor=nonsense')).body.code).toBe('invalid-cursor');
});

it('finds an event by its id, in the topic and at another sequence in its own log', async () => {
  const baton = await run(app);
  await publish(
    baton,
    'Posted',
    times(4, () => ({ id: 'a' })),
  );
  const deliverAt = new Date(baton.clock.now() + 60_000).toISOString();
  for (const rest of [{}, { id: 'own/id?' }, { deliverAt }])
    await baton.post('/events', { type: 'Noted', data: { id: 'a' }, ...rest });
  await baton.advance(61);

  const { events } = (await baton.get('/topics/notes/events')).body;
  expect(events).toHaveLength(3);
  for (const [index, event] of events.entries()) {
    const id = encodeURIComponent(event.id);
    expect((await baton.get(`/topics/notes/history/${id}`)).body).toEqual(event);
    const { body } = await baton.get(`/positions/parcel/a?event=${id}&near=${event.sequence}`);
    expect(body).toEqual({ end: 7, sequence: 5 + index });
  }
  expect((await baton.get('/topics/notes/history/nothing')).status).toBe(404);
  expect((await baton.get('/positions/parcel/a?event=nothing&near=1')).body.sequence).toBeNull();
});
