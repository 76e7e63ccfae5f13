import { workflow } from 'baton-events';
import * as z from 'zod/mini';
import { Recall, RecallBegun, Withdraw } from './messages.ts';

export default workflow({
  name: 'recall',
  on: RecallBegun,
  steps: (flow) =>
    flow
      .each('letters', Recall, ({ input }) => input.visits, {
        onRefusal: 'collect',
        concurrency: 2,
        compensate: { command: Withdraw, data: ({ sent }) => sent },
      })
      .ask('review', {
        title: 'Review the letters',
        data: ({ letters }) => letters,
        answer: z.boolean(),
        seconds: 864_000,
      }),
});
