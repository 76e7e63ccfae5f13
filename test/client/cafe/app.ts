import { aggregate, auth, defineApp, domain, projection } from 'baton-events';
import * as z from 'zod/mini';

const orders = domain('orders');
const id = z.object({ id: z.string() });
const order = z.extend(id, { drink: z.string() });

const Order = orders.command('Order', { key: 'id', data: order, allow: () => true });
const Serve = orders.command('Serve', { key: 'id', data: id, allow: (caller) => caller.clerk });
const Ordered = orders.event('Ordered', {
  stream: 'order',
  data: z.extend(order, { customer: z.string() }),
});
const Served = orders.event('Served', { stream: 'order', data: id });

const counter = aggregate({
  stream: 'order',
  on: [Order, Serve],
  events: [Ordered, Served],
  initial: {},
  decide: (_, { type, data, caller }) =>
    type === 'Order' ? Ordered({ ...data, customer: caller.id }) : Served(data),
  evolve: () => ({}),
});

const board = projection({
  name: 'orders',
  on: [Ordered, Served],
  initial: { customer: '', drink: '', status: 'waiting' },
  evolve: (row, { type, data }) => (type === 'Ordered' ? { ...row, ...data } : { ...row, status: 'served' }),
  indexes: [{ by: ['customer'] }],
  visible: (caller) => caller.clerk || { customer: caller.id },
  live: true,
});

/** A café whose customers see their own orders, and whose clerks see and serve them all. */
export const cafe = (signIn: { issuer: string; audience: string; origins: string[] }) =>
  defineApp({
    'orders/auth.ts': {
      default: auth({ ...signIn, caller: ({ sub, role }) => ({ id: sub, clerk: role === 'clerk' }) }),
    },
    'orders/counter.ts': { default: counter },
    'orders/board.ts': { default: board },
  });
