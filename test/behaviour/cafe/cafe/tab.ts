import { aggregate } from 'baton-events';
import { Charge, Charged } from './messages.ts';

export default aggregate({
  stream: 'tab',
  on: [Charge],
  events: [Charged],
  initial: { total: 0 },
  evolve: ({ total }, { data }) => ({ total: total + data.cents }),
  decide: ({ total }, { data }) =>
    total + data.cents > 1000
      ? Charge.refuse('over-limit', 'A tab holds 10.00')
      : [Charged(data), Charge.reply({ total: total + data.cents })],
});
