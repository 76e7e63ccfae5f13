// lambdas/library/loans.ts
import { projection } from 'baton-events';
import { BookLent, BookReturned } from './messages.ts';

export default projection({
  name: 'loans',
  on: [BookLent, BookReturned],
  initial: { member: '', due: '' },
  evolve: (_loan, { type, data }) => (type === 'BookLent' ? { member: data.member, due: data.due } : null),
  indexes: [{ by: ['member'], sort: 'due', as: 'time' }],
});
