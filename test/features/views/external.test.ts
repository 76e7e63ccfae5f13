import { setTimeout as sleep } from 'node:timers/promises';
import { BadEvent, externalProjection } from 'baton-events';
import { expect, it } from 'vitest';
import { systemClock } from '../../../lib/core/ports/clock.ts';
import { run } from '../../support/run.ts';
import { game, Scored, scored } from './tallies.ts';

it('finds the event that spoils a batch, leaves it out of a rebuild, and shows why a switch waits', async () => {
  const written: Record<number, number[]> = {};
  const steps: string[] = [];
  let reachable = true;
  const table = externalProjection({
    name: 'table',
    on: [Scored],
    async write(events, { generation }) {
      if (events.some(({ data }) => data.points < 0)) throw new BadEvent('Violates a constraint');
      written[generation] = [...(written[generation] ?? []), ...events.map(({ sequence }) => sequence)];
    },
    async activate({ generation }) {
      if (!reachable) throw new Error('No connection');
      steps.push(`activate ${generation}`);
    },
    drop: async ({ generation }) => void steps.push(`drop ${generation}`),
  });
  const baton = await run(game({ table }));
  await baton.advance(10);
  await baton.post(
    '/events',
    [1, 1, -1, 1].map((points) => scored('m', points)),
  );
  await baton.idle();
  const [incident] = (await baton.get('/incidents')).body.incidents;
  expect([incident.event.sequence, written]).toEqual([3, { 1: [1, 2] }]);
  await baton.post(`/incidents/${incident.id}/discard`);
  await baton.idle();

  reachable = false;
  const { id } = (await baton.post('/rebuilds/table')).body;
  await baton.advance(30);
  expect((await baton.get(`/jobs/${id}`)).body.state).toMatchObject({
    phase: 'activating',
    problem: 'No connection',
  });
  await baton.post('/events', scored('m', 1));
  await baton.idle();
  reachable = true;
  await baton.advance(120);

  expect(written).toEqual({ 1: [1, 2, 4, 5], 2: [1, 2, 4, 5] });
  expect(steps).toEqual(['activate 1', 'activate 2', 'drop 1']);
  expect((await baton.get('/views/table/m')).body.code).toBe('external-view');
});

const PATIENCE = { timeout: 4000 };

it('drops a generation only after a slow write to it has ended', async () => {
  const steps: string[] = [];
  const slow = async (step: string, ms: number) => {
    await sleep(ms);
    steps.push(step);
  };
  const table = externalProjection({
    name: 'table',
    on: [Scored],
    write: async (_, { generation }) => (generation === 1 ? slow('write 1', 300) : undefined),
    // The event comes while both generations are followed.
    async activate({ generation }) {
      if (generation === 2) await baton.post('/events', scored('m', 1)).then(() => sleep(50));
    },
    drop: ({ generation }) => slow(`drop ${generation}`, 0),
  });
  const baton = await run(game({ table }), { clock: systemClock });
  await expect
    .poll(async () => (await baton.get('/views')).body.views[0].rebuild.status, PATIENCE)
    .toBe('succeeded');
  await baton.post('/rebuilds/table');
  await expect.poll(() => steps, PATIENCE).toEqual(['write 1', 'drop 1']);
});
