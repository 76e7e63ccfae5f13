import { projection } from 'baton-events';
import { Booked, Wiped } from './messages.ts';

export default projection({
  name: 'chairs',
  on: [Booked, Wiped],
  initial: { email: '', note: '' },
  evolve: (_, { type, data }) =>
    type === 'Booked' ? { email: data.email, note: data.note } : { email: '', note: '' },
  indexes: [{ by: ['email'] }],
  visible: ({ id }) => ({ email: id }),
  live: true,
});
