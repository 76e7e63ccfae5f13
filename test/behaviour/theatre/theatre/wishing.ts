import { workflow } from 'baton-events';
import * as z from 'zod/mini';
import { Ask, Reserve, Wished } from './messages.ts';

export default workflow({
  name: 'wishing',
  on: Wished,
  steps: (flow) =>
    flow
      .send('ask', Ask, ({ input }) => input)
      .ask('call', {
        title: ({ ask }) => `Call ${ask.holder}`,
        answer: z.object({ note: z.string() }),
        seconds: 864_000,
      })
      .send('reserve', Reserve, ({ input, ask }) => ({ ...input, seat: ask.holder ? input.seat : 'any' })),
});
