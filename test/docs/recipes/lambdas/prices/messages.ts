// lambdas/prices/messages.ts
import { domain } from 'baton-events';
import * as z from 'zod/mini';

export const PriceSet = domain('prices').event('PriceSet', {
  stream: 'price',
  key: 'sku',
  data: z.object({ sku: z.string(), cents: z.int(), currency: z.string() }),
  open: true,
  version: 2,
  upcast: {
    1: ({ sku, dollars }: { sku: string; dollars: number }) => ({
      sku,
      cents: Math.round(dollars * 100),
      currency: 'USD',
    }),
  },
});
