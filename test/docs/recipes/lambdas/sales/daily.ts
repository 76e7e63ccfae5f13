// lambdas/sales/daily.ts
import { projection } from 'baton-events';
import { ItemSold } from './totals.ts';

export default projection({
  name: 'daily',
  on: [ItemSold],
  key: ({ data, time }) => `${time.slice(0, 10)} ${data.shop}`,
  initial: { shop: '', day: '', cents: 0 },
  evolve: ({ cents }, { data, time }) => ({
    shop: data.shop,
    day: time.slice(0, 10),
    cents: cents + data.cents,
  }),
  indexes: [
    { by: ['shop'], sort: 'day', as: 'time' },
    { by: ['day'], sort: 'cents', as: 'number' },
  ],
});
