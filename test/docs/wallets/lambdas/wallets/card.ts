// lambdas/wallets/card.ts
import { aggregate } from 'baton-events';
import * as z from 'zod/mini';
import { wallets } from './messages.ts';
import wallet from './wallet.ts';

export const IssueCard = wallets.command('IssueCard', {
  key: 'owner',
  data: z.object({ owner: z.string() }),
  refusals: ['has-a-card'],
});

export const CardIssued = wallets.event('CardIssued', { stream: 'card', data: z.object({ limit: z.int() }) });

export default aggregate({
  stream: 'card',
  on: [IssueCard],
  events: [CardIssued],
  initial: { issued: false },
  reads: { wallet },
  consult: ({ data }, { wallet }) => wallet.get(data.owner),
  decide: ({ issued }, _command, { balance }) =>
    issued ? IssueCard.refuse('has-a-card', 'One card each') : CardIssued({ limit: balance }),
  evolve: () => ({ issued: true }),
});
