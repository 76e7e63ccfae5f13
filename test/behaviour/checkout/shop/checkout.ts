import { workflow } from 'baton-events';
import * as z from 'zod/mini';
import { Confirm, Paid, Placed, Reserve, Wired } from './messages.ts';

const deadline = { seconds: 600, onTimeout: 'continue' } as const;

/** Waits in every way that a run can, and returns which of them came in time. */
export default workflow({
  name: 'checkout',
  on: Placed,
  heardBy: { 'shop.count': true, 'shop.charge': false },
  steps: (flow) =>
    flow
      .send('reserve', Reserve, ({ input }) => input)
      .parallel(
        (side) => side.waitFor('paid', Paid, deadline),
        (side) => side.waitFor('wired', Wired, { ...deadline, key: ({ data }) => data.order ?? '' }),
        (side) => side.waitFor('confirmed', Confirm, deadline),
        (side) => side.ask('approved', { ...deadline, title: ({ key }) => key, answer: z.object({}) }),
      )
      .returns((run) => (['paid', 'wired', 'confirmed', 'approved'] as const).filter((name) => run[name])),
});
