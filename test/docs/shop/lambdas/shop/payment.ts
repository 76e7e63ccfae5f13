// lambdas/shop/payment.ts
import { processor, service } from 'baton-events';
import { OrderPaid, OrderPlaced } from './messages.ts';

const gateway = service('gateway', {
  create: () => ({
    // Put your payment provider's client here.
    async charge(cents: number, options: { idempotencyKey: string }) {
      console.log('charge', cents, options);
    },
  }),
});

export default processor({
  on: [OrderPlaced],
  emits: [OrderPaid],
  uses: { gateway },
  async handle({ data }, { gateway, idempotencyKey }) {
    await gateway.charge(data.cents, { idempotencyKey });
    return OrderPaid(data);
  },
});
