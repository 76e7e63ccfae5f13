import { domain } from 'baton-events';
import * as z from 'zod/mini';

export const Ordered = domain('shop').event('Ordered', {
  stream: 'order',
  key: 'orderId',
  data: z.object({ orderId: z.string(), customer: z.string(), phone: z.string() }),
  open: true,
  personal: { subject: 'customer', erase: (order) => ({ ...order, phone: 'erased' }) },
});
