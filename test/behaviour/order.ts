import { describe, expect, it } from 'vitest';
import type { Open } from './target.ts';

export function orderBehaviour(open: Open): void {
  describe('results and requests', () => {
    it("keep a processor's results in order, however many logs they go to, and its delayed ones too", async () => {
      const { post, log, idle, advance } = await open();
      const numbersIn = async (stream) => (await log(stream, 'r')).map(({ data }) => data.n);
      for (const n of [26, 2, 1]) {
        expect((await post('/commands/Sort?wait=0', { id: 'r', n })).status).toBe(202);
        await idle();
      }
      expect(await numbersIn('rack')).toEqual([26, 2, 1]);
      await advance(61);
      expect(await numbersIn('bell')).toEqual([26, -26, 2, -2, 1, -1]);
    });

    it('take a request for more logs than a transaction, and leave nothing behind', async () => {
      const { post, log, idle, ports } = await open();
      const events = Array.from({ length: 26 }, (_, n) => ({ type: 'Labelled', data: { id: `t${n}`, n } }));
      const { status, body } = await post('/events', events);
      await idle();
      expect(status).toBe(202);
      expect(await log('tube', 't25')).toMatchObject([{ id: body.events[25].id }]);
      expect((await ports.store.query('request#api')).items).toEqual([]);
    });
  });
}
