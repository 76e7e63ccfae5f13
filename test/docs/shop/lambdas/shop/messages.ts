// lambdas/shop/messages.ts
import { domain } from 'baton-events';
import * as z from 'zod/mini';

export const shop = domain('shop');

const order = z.object({ orderId: z.string(), cents: z.int() });

export const PlaceOrder = shop.command('PlaceOrder', {
  key: 'orderId',
  data: order,
  result: z.object({ receiptUrl: z.string() }),
  refusals: ['too-small'],
  open: true,
});

export const OrderPlaced = shop.event('OrderPlaced', { stream: 'order', key: 'orderId', data: order });
export const OrderPaid = shop.event('OrderPaid', { stream: 'order', key: 'orderId', data: order });
