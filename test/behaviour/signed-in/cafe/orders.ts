import { projection } from 'baton-events';
import { Cancelled, Ordered } from './messages.ts';

export default projection({
  name: 'orders',
  on: [Ordered, Cancelled],
  initial: { customer: '', drink: '', cents: 0, status: 'open' },
  evolve: (row, { type, data: { id, ...data } }) =>
    type === 'Ordered' ? { ...row, ...data } : { ...row, status: 'cancelled' },
  indexes: [
    { by: ['customer'], sort: 'cents', as: 'number' },
    { by: ['customer', 'status'] },
    { by: ['drink'] },
  ],
  visible: (caller) => caller.clerk || { customer: caller.id },
});
