// lambdas/sales/totals.ts
import { domain, projection } from 'baton-events';
import * as z from 'zod/mini';

export const ItemSold = domain('sales').event('ItemSold', {
  stream: 'sale',
  key: 'saleId',
  data: z.object({ saleId: z.string(), shop: z.string(), cents: z.int() }),
  open: true,
});

export default projection({
  name: 'totals',
  on: [ItemSold],
  key: ({ data }) => ['all', `shop:${data.shop}`],
  initial: { sales: 0 },
  evolve: ({ sales }) => ({ sales: sales + 1 }),
});
