import { projection } from 'baton-events';
import { Tipped } from './messages.ts';

export default projection({
  name: 'tips',
  on: [Tipped],
  initial: { cents: 0 },
  evolve: ({ cents }, { data }) => ({ cents: cents + data.cents }),
});
