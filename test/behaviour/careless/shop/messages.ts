import { domain } from 'baton-events';
import * as z from 'zod/mini';

const shop = domain('shop');

export const Paid = shop.event('Paid', {
  stream: 'ticket',
  key: 'ticket',
  open: true,
  data: z.object({
    ticket: z.int(),
    amount: z.optional(z.number()),
    wei: z.optional(z.pipe(z.string(), z.transform(BigInt))),
    lines: z.optional(z.array(z.object({ sku: z.string(), note: z.optional(z.string()) }))),
  }),
});

export const Booked = shop.event('Booked', {
  stream: 'ticket',
  data: z.object({ token: z.string(), attempt: z.int() }),
});

export const Due = shop.event('Due', {
  stream: 'ticket',
  key: 'ticket',
  open: true,
  data: z.object({ ticket: z.int(), token: z.string() }),
});
