import { projection } from 'baton-events';
import { Noted } from './messages.ts';

export default projection({
  name: 'findings',
  on: [Noted],
  key: ({ data }) => data.note || 'none',
  initial: { count: 0 },
  evolve: ({ count }) => ({ count: count + 1 }),
});
