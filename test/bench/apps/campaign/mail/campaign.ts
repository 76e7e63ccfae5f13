import { workflow } from 'baton-events';
import { Launched, Recall, Send } from './messages.ts';

export default workflow({
  name: 'campaign',
  on: Launched,
  steps: (flow) =>
    flow
      .each(
        'send',
        Send,
        ({ input }) => Array.from({ length: input.count }, (_, index) => ({ to: `r${index}` })),
        { concurrency: 100, compensate: { command: Recall, data: ({ sent }) => sent } },
      )
      .returns(({ send }) => send.filter(({ receipt }, index) => receipt.startsWith(`r${index}.`)).length),
});
