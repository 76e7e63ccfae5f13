import { projection } from 'baton-events';
import { Enrolled } from './messages.ts';

export default projection({
  name: 'singers',
  on: [Enrolled],
  initial: { name: '' },
  evolve: (_, { data }) => data,
});
