import { workflow } from 'baton-events';
import * as z from 'zod/mini';
import { Consent, Declined, Left, Seated } from './messages.ts';

/** One patient after another sits in a chair, so the runs of one key are about different people. */
export default workflow({
  name: 'treatment',
  on: Seated,
  startAgain: true,
  cancelOn: [Left],
  steps: (flow) =>
    flow
      .waitForAny('decision', [Consent, Declined], { seconds: 864_000 })
      .ask('report', {
        title: ({ input }) => `Report on ${input.note}`,
        answer: z.object({ text: z.string() }),
        allow: () => true,
        seconds: 864_000,
      })
      .returns(({ decision }) => decision),
});
