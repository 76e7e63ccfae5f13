import { fileURLToPath } from 'node:url';
import { describe, expect, it } from 'vitest';
import type { Open } from './target.ts';

export const CHECKOUT_FOLDER = fileURLToPath(new URL('./checkout', import.meta.url));

/** What workflows promise, seen through the HTTP interface of the app in `CHECKOUT_FOLDER`. */
export function workflowBehaviour(open: Open): void {
  async function shop() {
    const target = await open();
    return {
      ...target,
      async place(...ids: string[]) {
        await target.post(
          '/events',
          ids.map((id) => ({ type: 'Placed', data: { id } })),
        );
        await target.idle();
      },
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
}
