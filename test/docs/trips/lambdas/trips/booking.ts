// lambdas/trips/booking.ts
import { workflow } from 'baton-events';
import * as z from 'zod/mini';
import { BookRoom, CancelRoom, TripRequested } from './messages.ts';

export default workflow({
  name: 'booking',
  on: TripRequested,
  steps: (flow) =>
    flow
      .send('hotel', BookRoom, ({ input }) => input, {
        compensate: { command: CancelRoom, data: ({ result }) => result },
      })
      .ask('approval', {
        title: ({ input }) => `Approve the trip to ${input.city}?`,
        answer: z.object({ approved: z.boolean() }),
        seconds: 86_400,
      })
      .branch(
        ({ approval }) => !approval.answer.approved,
        (rejected) => rejected.fail('rejected', 'The trip was not approved'),
      )
      .returns(({ hotel }) => ({ room: hotel.room })),
});
