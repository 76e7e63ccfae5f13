import { projection } from 'baton-events';
import { Tipped } from './messages.ts';

export default projection({
  name: 'tips',
  on: [Tipped],
  initial: { customer: '' },
  evolve: (_, { data }) => ({ customer: data.customer }),
  indexes: [{ by: ['customer'] }],
  visible: (caller) => ({ customer: caller.id }),
});
