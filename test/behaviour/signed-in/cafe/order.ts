import { aggregate } from 'baton-events';
import { Cancel, Cancelled, Order, Ordered } from './messages.ts';

export default aggregate({
  stream: 'order',
  on: [Order, Cancel],
  events: [Ordered, Cancelled],
  initial: { customer: '' },
  decide({ customer }, { type, data, caller }) {
    if (type === 'Order') return customer ? Order.refuse('taken') : [Ordered(data), Order.reply(data)];
    return customer === caller?.id ? Cancelled(data) : Cancel.refuse('no-such-order');
  },
  evolve: (state, { data }) => ({ customer: data.customer ?? state.customer }),
});
