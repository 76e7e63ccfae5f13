import { aggregate } from 'baton-events';
import { Book, Booked, Wipe, Wiped } from './messages.ts';

export default aggregate({
  stream: 'chair',
  on: [Book, Wipe],
  events: [Booked, Wiped],
  initial: { note: '' },
  decide: (_, { type, data }) => (type === 'Wipe' ? Wiped({}) : [Booked(data), Book.reply(data.note)]),
  evolve: (_, { type, data }) => ({ note: type === 'Booked' ? data.note : '' }),
});
