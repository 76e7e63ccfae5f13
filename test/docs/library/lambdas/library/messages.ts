// lambdas/library/messages.ts
import { domain } from 'baton-events';
import * as z from 'zod/mini';

const library = domain('library');
const inBookLog = { stream: 'book', key: 'bookId', open: true } as const;

export const BookLent = library.event('BookLent', {
  ...inBookLog,
  data: z.object({ bookId: z.string(), member: z.string(), due: z.iso.date() }),
});

export const BookReturned = library.event('BookReturned', {
  ...inBookLog,
  data: z.object({ bookId: z.string() }),
});
