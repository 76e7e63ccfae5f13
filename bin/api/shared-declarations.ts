// The declarations that the `@example` of each public function may use. The reference shows them at its end.
import { aggregate, domain, projection, service } from 'baton-events';
import { z } from 'zod';

export const orders = domain('orders');
const id = z.object({ orderId: z.string() });
const priced = id.extend({ cents: z.int() });

export const OrderPlaced = orders.event('OrderPlaced', { stream: 'order', key: 'orderId', data: priced });
export const OrderPaid = orders.event('OrderPaid', { stream: 'order', key: 'orderId', data: id });
export const ShipOrder = orders.command('ShipOrder', { key: 'orderId', data: id });
export const PlaceOrder = orders.command('PlaceOrder', {
  key: 'orderId',
  data: priced,
  result: id,
  refusals: ['already-placed'],
  open: true,
});

export const payments = service('payments', {
  create: () => ({ async charge(_cents: number, _idempotencyKey: string) {} }),
});
export const search = service('search', {
  create: () => ({ async put(_index: string, _id: string, _document: object) {} }),
});

export const order = aggregate({
  stream: 'order',
  on: [PlaceOrder],
  events: [OrderPlaced],
  initial: false,
  decide: (placed, { data }) =>
    placed
      ? PlaceOrder.refuse('already-placed', 'This order exists already')
      : [OrderPlaced(data), PlaceOrder.reply(data)],
  evolve: () => true,
});

export const totals = projection({
  name: 'totals',
  on: [OrderPlaced],
  initial: { cents: 0 },
  evolve: (_, { data }) => ({ cents: data.cents }),
});
