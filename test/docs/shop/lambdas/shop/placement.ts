// lambdas/shop/placement.ts
import { processor } from 'baton-events';
import { OrderPlaced, PlaceOrder } from './messages.ts';

export default processor({
  on: [PlaceOrder],
  emits: [OrderPlaced],
  handle({ data }) {
    if (data.cents < 100) return PlaceOrder.refuse('too-small', 'The smallest order is 100 cents');
    return [OrderPlaced(data), PlaceOrder.reply({ receiptUrl: `/receipts/${data.orderId}` })];
  },
});
