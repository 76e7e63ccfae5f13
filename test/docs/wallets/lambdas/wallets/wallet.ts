// lambdas/wallets/wallet.ts
import { aggregate } from 'baton-events';
import { Deposit, Deposited, Spend, Spent } from './messages.ts';

export default aggregate({
  stream: 'wallet',
  on: [Deposit, Spend],
  events: [Deposited, Spent],
  initial: { balance: 0 },
  decide({ balance }, { type, data }) {
    if (type === 'Deposit') return Deposited(data);
    if (data.cents > balance) return Spend.refuse('no-funds', `Only ${balance} cents are left`);
    return Spent(data);
  },
  evolve: ({ balance }, { type, data }) => ({
    balance: type === 'Deposited' ? balance + data.cents : balance - data.cents,
  }),
});
