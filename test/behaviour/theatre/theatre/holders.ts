import { projection } from 'baton-events';
import { Reserved } from './messages.ts';

export default projection({
  name: 'holders',
  on: [Reserved],
  initial: { email: '' },
  evolve: (_, { data }) => ({ email: data.email }),
});
