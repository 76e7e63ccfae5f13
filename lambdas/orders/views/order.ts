import { projection } from 'baton-events';
import { OrderCancelled } from '../managed/messages.ts';
import {
  type CreatedOrder,
  OrderCreated,
  OrderFulfilled,
  OrderShipped,
  PaymentApplied,
  PaymentDenied,
} from '../messages.ts';

const statusAfter = {
  OrderCreated: 'created',
  PaymentApplied: 'paid',
  PaymentDenied: 'declined',
  OrderFulfilled: 'fulfilled',
  OrderShipped: 'shipped',
  OrderCancelled: 'cancelled',
} as const;

export interface OrderView extends Pick<CreatedOrder, 'orderId' | 'customerId' | 'items' | 'totalCents'> {
  readonly status: (typeof statusAfter)[keyof typeof statusAfter];
  readonly placedAt: string | null;
  readonly trackingId?: string;
}

const initial: OrderView = {
  orderId: '',
  customerId: '',
  items: [],
  totalCents: 0,
  status: 'created',
  placedAt: null,
};

export default projection({
  name: 'order',
  description: 'An order and its status',
  on: [OrderCreated, PaymentApplied, PaymentDenied, OrderFulfilled, OrderShipped, OrderCancelled],
  initial,
  evolve(order, { type, data, time }) {
    const status = statusAfter[type];
    if (type === 'OrderCreated') {
      const { orderId, customerId, items, totalCents } = data;
      return { orderId, customerId, items, totalCents, status, placedAt: time };
    }
    return type === 'OrderShipped' ? { ...order, status, trackingId: data.trackingId } : { ...order, status };
  },
  indexes: [{ by: ['customerId'], sort: 'placedAt', as: 'time' }],
  visible: (caller) => ({ customerId: caller.id }),
  live: true,
});
