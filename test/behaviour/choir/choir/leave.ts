import { workflow } from 'baton-events';
import * as z from 'zod/mini';
import { LeaveAsked, Rate } from './messages.ts';

export default workflow({
  name: 'leave',
  on: LeaveAsked,
  steps: (flow) =>
    flow
      .send('rate', Rate, ({ input }) => ({ singer: input.standIn }))
      .ask('approve', {
        title: ({ input, rate }) => `Leave for ${input.singer}, with ${rate.name} standing in`,
        data: ({ input, rate }) => ({ hours: input.days * 8, cost: input.days * rate.fee }),
        answer: z.object({}),
        seconds: 864_000,
      })
      .returns(({ rate }) => rate?.fee ?? 'free'),
});
