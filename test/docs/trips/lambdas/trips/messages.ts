// lambdas/trips/messages.ts
import { domain } from 'baton-events';
import * as z from 'zod/mini';

const trips = domain('trips');
const trip = z.object({ tripId: z.string(), city: z.string() });
const room = z.object({ room: z.string() });

export const TripRequested = trips.event('TripRequested', {
  stream: 'trip',
  key: 'tripId',
  data: trip,
  open: true,
});

export const BookRoom = trips.command('BookRoom', { data: trip, result: room, refusals: ['full'] });
export const CancelRoom = trips.command('CancelRoom', { data: room });
export const RoomBooked = trips.event('RoomBooked', { stream: 'trip', data: room });
export const RoomCancelled = trips.event('RoomCancelled', { stream: 'trip', data: room });
