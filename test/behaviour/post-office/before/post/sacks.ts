import { projection } from 'baton-events';
import { Posted } from './messages.ts';

/** Its rows are too large for an item, and an erasure changes their keys. */
export default projection({
  name: 'sacks',
  on: [Posted],
  key: ({ data }) => data.address,
  initial: '',
  evolve: (_, { data }) => data.id + '.'.repeat(360_000),
});
