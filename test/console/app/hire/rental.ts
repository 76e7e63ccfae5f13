import { workflow } from 'baton-events';
import * as z from 'zod/mini';
import { Booked, Charge, Decline, HandOver, Refund } from './messages.ts';

const rental = ({ key }: { key: string }) => ({ id: key });

export default workflow({
  name: 'rental',
  on: Booked,
  steps: (flow) =>
    flow
      .send('charge', Charge, rental, { compensate: { command: Refund, data: ({ sent }) => sent } })
      .ask('approval', {
        title: ({ key }) => `Hire out ${key}?`,
        answer: z.object({ approved: z.boolean(), note: z.optional(z.string()) }),
        seconds: 86_400,
      })
      .branch(
        ({ approval }) => approval.answer.approved,
        (yes) => yes.send('handOver', HandOver, rental),
        (no) => no.send('decline', Decline, rental),
      ),
});
