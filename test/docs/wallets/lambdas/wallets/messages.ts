// lambdas/wallets/messages.ts
import { domain } from 'baton-events';
import * as z from 'zod/mini';

export const wallets = domain('wallets');

const data = z.object({ owner: z.string(), cents: z.int().check(z.positive()) });

export const Deposit = wallets.command('Deposit', { key: 'owner', data, open: true });
export const Spend = wallets.command('Spend', { key: 'owner', data, refusals: ['no-funds'], open: true });

export const Deposited = wallets.event('Deposited', { stream: 'wallet', key: 'owner', data });
export const Spent = wallets.event('Spent', { stream: 'wallet', key: 'owner', data });
