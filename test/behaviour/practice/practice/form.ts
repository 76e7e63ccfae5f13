import { route } from 'baton-events';
import { Book, visit } from './messages.ts';

export default route({
  path: '/me/form',
  emits: [Book],
  allow: () => true,
  handle: ({ json }) => ({ send: [Book(visit.parse(json()))] }),
});
