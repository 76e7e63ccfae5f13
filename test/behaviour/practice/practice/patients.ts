import { projection } from 'baton-events';
import { Booked, Noted } from './messages.ts';

export default projection({
  name: 'patients',
  on: [Booked, Noted],
  key: ({ data }) => data.email,
  initial: { last: '' },
  evolve: (_, { data }) => ({ last: data.note }),
  visible: () => true,
  live: true,
});
