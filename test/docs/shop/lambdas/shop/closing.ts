// lambdas/shop/closing.ts
import { schedule } from 'baton-events';
import * as z from 'zod/mini';
import { shop } from './messages.ts';

export const DayClosed = shop.event('DayClosed', {
  stream: 'day',
  key: 'date',
  data: z.object({ date: z.string() }),
});

export default schedule({
  cron: '55 23 * * *',
  timeZone: 'UTC',
  emits: [DayClosed],
  handle: ({ time }) => DayClosed({ date: time.slice(0, 10) }),
});
