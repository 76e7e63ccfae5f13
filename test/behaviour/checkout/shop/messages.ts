import { domain } from 'baton-events';
import * as z from 'zod/mini';

const shop = domain('shop');
const data = z.object({ id: z.string() });
const inOrderLog = { stream: 'order', key: 'id', data } as const;

export const Placed = shop.event('Placed', { ...inOrderLog, open: true });
export const Reserve = shop.command('Reserve', { key: 'id', data, open: true });
export const Reserved = shop.event('Reserved', inOrderLog);
export const Counted = shop.event('Counted', inOrderLog);
export const Charged = shop.event('Charged', inOrderLog);

export const Paid = shop.event('Paid', { ...inOrderLog, open: true });
export const Confirm = shop.command('Confirm', { key: 'id', data, open: true });
export const Wired = shop.event('Wired', {
  stream: 'bank',
  key: 'account',
  open: true,
  data: z.object({ account: z.string(), order: z.optional(z.string()) }),
});
