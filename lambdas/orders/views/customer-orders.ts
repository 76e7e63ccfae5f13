import { query } from 'baton-events';
import * as z from 'zod/mini';
import { cents, identifier } from '../../common/values.ts';
import order from './order.ts';

export default query({
  name: 'CustomerOrders',
  description: "A customer's orders since a date, the newest first",
  data: z.object({
    customerId: identifier,
    since: z.optional(z.union([z.iso.date(), z.iso.datetime({ offset: true })])),
    cursor: z.nullish(z.string()),
  }),
  result: z.object({
    orders: z.array(
      z.object({
        orderId: identifier,
        status: z.string(),
        totalCents: cents,
        placedAt: z.nullable(z.string()),
      }),
    ),
    cursor: z.nullable(z.string()),
  }),
  reads: { order },
  open: true,
  shared: true,
  allow: (caller, { customerId }) => customerId === caller.id,
  async handle({ customerId, since, cursor }, { order }) {
    const page = await order.find({
      where: { customerId, placedAt: { gte: since } },
      descending: true,
      cursor,
    });
    return { orders: page.items.map(({ value }) => value), cursor: page.cursor };
  },
});
