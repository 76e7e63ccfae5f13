import { domain } from 'baton-events';
import * as z from 'zod/mini';

const cafe = domain('cafe');
const data = z.object({ tab: z.string(), cents: z.int(), note: z.optional(z.string()) });

export const Charge = cafe.command('Charge', {
  key: 'tab',
  data,
  result: z.object({ total: z.int() }),
  refusals: ['over-limit'],
});
export const Charged = cafe.event('Charged', { stream: 'tab', key: 'tab', data });
export const Declined = cafe.event('Declined', { stream: 'decline', key: 'tab', data });
export const Tipped = cafe.event('Tipped', { stream: 'tip', key: 'tab', data });
export const Untipped = cafe.event('Untipped', { stream: 'tip', key: 'tab', data });
