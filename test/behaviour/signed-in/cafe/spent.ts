import { query } from 'baton-events';
import * as z from 'zod/mini';
import orders from './orders.ts';

export default query({
  name: 'Spent',
  data: z.object({ customer: z.string() }),
  result: z.int(),
  reads: { orders },
  allow: (caller, { customer }) => caller.clerk || customer === caller.id,
  handle: async (where, views) =>
    (await views.orders.find({ where })).items.reduce((sum, { value }) => sum + value.cents, 0),
});
