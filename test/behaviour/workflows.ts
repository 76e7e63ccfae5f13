import { fileURLToPath } from 'node:url';
import { describe, expect, it, vi } from 'vitest';
import type { Open } from './target.ts';

export const CHECKOUT_FOLDER = fileURLToPath(new URL('./checkout', import.meta.url));

const TAKERS = ['shop.checkout', 'shop.checkout._events'];

/** What workflows promise, seen through the HTTP interface of the app in `CHECKOUT_FOLDER`. */
export function workflowBehaviour(open: Open): void {
  async function shop() {
    const target = await open();
    const runOf = async (id: string) => (await target.get(`/workflows/checkout/runs/${id}`)).body;
    /** On moto, a state machine moves on even while the rest is idle. */
    const until = (id: string, expected: object) =>
      vi.waitFor(async () => {
        await target.idle();
        expect(await runOf(id)).toMatchObject(expected);
      }, 20_000);
    return {
      ...target,
      async place(...ids: string[]) {
        await target.post(
          '/events',
          ids.map((id) => ({ type: 'Placed', data: { id } })),
        );
        for (const id of ids) await until(id, { status: 'waiting' });
      },
      /** Each kind of message that the run of this key waits for, all of them acknowledged. */
      async sendAll(id: string) {
        const events = [
          { type: 'Paid', data: { id } },
          { type: 'Wired', data: { account: 'main', order: id } },
        ];
        expect((await target.post('/events', events)).status).toBe(202);
        expect((await target.post('/commands/Confirm?wait=0', { id })).status).toBeLessThan(300);
      },
      hold: (action: string) => Promise.all(TAKERS.map((id) => target.post(`/subscribers/${id}/${action}`))),
      runOf,
      until,
      typesIn: async (id: string) => (await target.log('order', id)).map(({ type }) => type),
    };
  }

  describe("the events of a workflow's command", () => {
    it('reach the subscribers that the workflow lets hear them, and no other', async () => {
      const { place, post, idle, typesIn } = await shop();
      await place('managed');
      expect(await typesIn('managed')).toEqual(['Placed', 'Reserved', 'Counted']);

      await post('/commands/Reserve?wait=0', { id: 'managed' });
      await idle();
      expect((await typesIn('managed')).slice(3).toSorted()).toEqual(['Charged', 'Counted', 'Reserved']);
    });
  });

  describe('a deadline', () => {
    it('yields to all that was acknowledged before it, and to nothing later', async () => {
      const { place, hold, sendAll, advance, get, post, runOf, until } = await shop();
      await place('early', 'late');
      await hold('pause');
      await advance(300);
      await sendAll('early');
      const { tasks } = (await get('/tasks')).body;
      const answer = async (key: string) =>
        (await post(`/tasks/${tasks.find(({ title }) => title === key).id}`, {})).status;
      expect(await answer('early')).toBe(200);
      await advance(330);
      await sendAll('late');
      expect(await answer('late')).toBe(409);
      await advance(90);
      await until('late', { status: 'succeeded', result: [] });
      expect((await runOf('early')).status).toBe('waiting');

      await hold('resume');
      await advance(10);
      await until('early', { result: ['paid', 'wired', 'confirmed', 'approved'] });
    });

    it('yields to an event that was due before it, and waited for the forwarder', async () => {
      const { place, advance, post, until, ports } = await shop();
      const inSeconds = (seconds: number) => new Date(ports.clock.now() + seconds * 1000).toISOString();
      await place('delayed');
      await post('/subscribers/shop._courier/pause');
      await post('/events', [
        { type: 'Paid', data: { id: 'delayed' }, deliverAt: inSeconds(300) },
        { type: 'Wired', data: { account: 'other', order: 'delayed' }, deliverAt: inSeconds(660) },
      ]);
      await advance(720);
      await post('/subscribers/shop._courier/resume');
      await advance(120);
      await until('delayed', { result: ['paid'] });
    });
  });
}
