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
        ({ input: { count, receiptLength } }) =>
          Array.from({ length: count }, (_, index) => ({ to: `r${index}`, receiptLength })),
        { concurrency: 100, compensate: { command: Recall, data: ({ sent }) => sent } },
      )
      .returns((run) =>
        run.input.reads
          ? run.send.filter(({ receipt }, index) => receipt.startsWith(`r${index}.`)).length
          : run.input.count,
      ),
});
