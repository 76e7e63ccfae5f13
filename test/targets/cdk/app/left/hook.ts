import { route } from 'baton-events';
import { Pinged } from './messages.ts';

export default route({
  path: '/hooks/{sender}',
  emits: [Pinged],
  verify: ({ headers }) => headers.has('signature'),
  handle: ({ id }) => ({ send: [Pinged({}, { key: id })] }),
});
