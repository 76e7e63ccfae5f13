// lambdas/shop/order-form.ts
import { BatonError, route } from 'baton-events';
import { PlaceOrder } from './messages.ts';

export default route({
  path: '/order-form',
  emits: [PlaceOrder],
  handle(request) {
    const cents = Number(new URLSearchParams(request.text()).get('cents'));
    if (!Number.isInteger(cents) || cents < 100) throw new BatonError('bad-form', 'Give 100 cents or more');
    return { send: [PlaceOrder({ orderId: request.id, cents })], reply: { orderId: request.id } };
  },
});
