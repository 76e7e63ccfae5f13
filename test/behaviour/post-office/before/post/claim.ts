import { workflow } from 'baton-events';
import * as z from 'zod/mini';
import { Claimed, Noted } from './messages.ts';

/** The later version of the app lacks this. */
export default workflow({
  name: 'claim',
  on: Claimed,
  steps: (flow) =>
    flow
      .waitFor('noted', Noted, { seconds: 864_000 })
      .ask('check', {
        title: ({ input }) => `Check ${input.note}`,
        answer: z.object({}),
        seconds: 1,
        onTimeout: 'continue',
      })
      .returns(({ input }) => input.note),
});
