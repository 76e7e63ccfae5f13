// lambdas/trips/flexible.ts
import { domain, workflow } from 'baton-events';
import * as z from 'zod/mini';
import { BookRoom, TripRequested } from './messages.ts';

const trips = domain('trips');

export const OfferAccepted = trips.event('OfferAccepted', {
  stream: 'offer',
  key: 'tripId',
  data: TripRequested.schema,
  open: true,
});

export const ChooseCity = trips.command('ChooseCity', {
  key: 'tripId',
  data: z.object({ tripId: z.string(), city: z.string() }),
  open: true,
});

export default workflow({
  name: 'flexible',
  on: OfferAccepted,
  steps: (flow) =>
    flow.send('hotel', BookRoom, ({ input }) => input, {
      recover: (refused) => refused.waitFor('choice', ChooseCity, { seconds: 3600 }),
      retry: ({ choice }) => choice,
      atMost: 3,
    }),
});
