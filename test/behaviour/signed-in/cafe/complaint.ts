import { workflow } from 'baton-events';
import * as z from 'zod/mini';
import { Complained } from './messages.ts';

export default workflow({
  name: 'complaint',
  on: Complained,
  steps: (flow) =>
    flow.ask('remedy', {
      title: 'Choose a remedy',
      data: ({ input }) => input,
      answer: z.object({ refund: z.boolean() }),
      seconds: 86_400,
      allow: (caller, { customer }) => caller.clerk || customer === caller.id,
    }),
});
