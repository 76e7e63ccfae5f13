// lambdas/prices/prices.ts
import { projection } from 'baton-events';
import { PriceSet } from './messages.ts';

export default projection({
  name: 'prices',
  on: [PriceSet],
  initial: { cents: 0, currency: '' },
  evolve: (_price, { data: { cents, currency } }) => ({ cents, currency }),
});
