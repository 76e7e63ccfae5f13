import { fileURLToPath } from 'node:url';
import { expect, it } from 'vitest';
import { erase } from '../support/erasing.ts';
import type { Target } from './target.ts';

export const CHOIR_FOLDER = fileURLToPath(new URL('./choir', import.meta.url));

interface Choir extends Omit<Target, 'ports'> {
  /** Every byte that is stored, as text. */
  raw(): Promise<string>;
}

const singers = [
  { singer: 'ada', name: 'Ada Lovelace', town: 'Leeds' },
  { singer: 'bob', name: 'Bob Smith', town: 'York' },
  { singer: 'cy', name: 'Cy Jones', town: 'Hull' },
];

export function erasureSparesOthers(open: () => Promise<Choir>): void {
  it("leaves a constant, another person's task and the rest of a list as they were", async () => {
    const choir = await open();
    const { get, post, advance, raw } = choir;
    async function publish(type: string, data: object) {
      expect((await post('/events', { type, data })).status).toBe(202);
      await advance(5);
    }
    async function greeting() {
      const sent = await post('/commands/Greet?wait=0', { singer: 'ada' }, { 'idempotency-key': 'once' });
      await advance(1);
      return (await get(`/replies/${sent.body.correlationId}`)).body.result;
    }

    for (const one of singers) await publish('Enrolled', one);
    expect(await greeting()).toBe('Meet Ada Lovelace in Leeds');
    await publish('LeaveAsked', { singer: 'bob', standIn: 'ada', days: 3 });
    await post('/subscribers/choir.hotel/pause', {});
    await advance(15);
    await publish('TourPlanned', { tour: 't', singers });

    expect((await erase(choir, 'ada')).status).toBe('succeeded');
    expect(await raw()).not.toMatch(/lovelace|\b4711\b|\b14133\b/i);
    expect(await greeting()).toBe('Meet [erased] in Leeds');
    const { tasks } = (await get('/tasks')).body;
    expect(tasks).toMatchObject([
      { title: 'Leave for bob, with [erased] standing in', data: { hours: 24, cost: null } },
    ]);

    await post('/subscribers/choir.hotel/resume', {});
    await advance(60);
    expect((await get('/workflows/touring/runs/t')).body.status).toBe('succeeded');
    const beds = [
      ...(await raw()).matchAll(/"pk":"log#[^"]*hotel#touring-\w+-1-(\d)".*?singer\\+":\\+"(\w+)/g),
    ];
    expect(new Set(beds.map(([, index, singer]) => `${index} ${singer}`))).toEqual(
      new Set(['0 ada', '1 bob', '2 cy']),
    );

    // The run does not take the erased fee for no fee, unless a person says so.
    await post(`/tasks/${tasks[0].id}`, {});
    await advance(5);
    const { incidents } = (await get('/workflows/leave/runs/bob')).body;
    expect((await get(`/incidents/${incidents[0].id}`)).body.error.code).toBe('erased-value');
    await post(`/incidents/${incidents[0].id}/retry`, {});
    await advance(5);
    expect((await get('/workflows/leave/runs/bob')).body.result).toBe('free');
  }, 400_000);
}
