// lambdas/library/readers.ts
import { projection } from 'baton-events';
import { BookLent } from './messages.ts';

export default projection({
  name: 'readers',
  on: [BookLent],
  key: ({ data }) => data.member,
  initial: { books: 0 },
  evolve: ({ books }) => ({ books: books + 1 }),
  indexes: [{ sort: 'books', as: 'number' }],
});
