import { projection } from 'baton-events';
import { CardCharged, OrderNoted } from '../../shop/orders/messages.ts';

export default projection({
  name: 'across',
  on: [OrderNoted, CardCharged],
  key: ({ data }) => data.orderId,
  initial: [] as string[],
  evolve: (seen, { data }) => [...seen, 'text' in data ? data.text : data.card],
});
