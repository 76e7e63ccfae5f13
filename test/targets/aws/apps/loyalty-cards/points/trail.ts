import { projection } from 'baton-events';
import { CardCharged, OrderNoted } from '../../shop/orders/messages.ts';

export default projection({
  name: 'trail',
  on: [OrderNoted, CardCharged],
  initial: [] as string[],
  evolve: (seen, { data }) => [...seen, 'text' in data ? data.text : data.card],
});
