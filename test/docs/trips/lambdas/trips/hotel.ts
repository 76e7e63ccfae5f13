// lambdas/trips/hotel.ts
import { processor } from 'baton-events';
import { BookRoom, CancelRoom, RoomBooked, RoomCancelled } from './messages.ts';

export default processor({
  on: [BookRoom, CancelRoom],
  emits: [RoomBooked, RoomCancelled],
  handle({ type, data }) {
    if (type === 'CancelRoom') return RoomCancelled(data);
    if (data.city === 'Venice') return BookRoom.refuse('full', 'No room is free');
    return [RoomBooked({ room: '12' }), BookRoom.reply({ room: '12' })];
  },
});
