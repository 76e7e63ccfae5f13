import { domain } from 'baton-events';
import * as z from 'zod/mini';

const cafe = domain('cafe');
const id = z.string();
const order = z.object({ id, customer: z.string(), drink: z.string(), cents: z.int() });

export const Ordered = cafe.event('Ordered', { stream: 'order', key: 'id', open: true, data: order });
export const Cancelled = cafe.event('Cancelled', { stream: 'order', key: 'id', data: z.object({ id }) });
export const Tipped = cafe.event('Tipped', {
  stream: 'tip',
  key: 'id',
  data: z.object({ id, customer: z.string() }),
});
export const Complained = cafe.event('Complained', {
  stream: 'complaint',
  key: 'id',
  open: true,
  data: z.object({ id, customer: z.string() }),
});

export const Order = cafe.command('Order', {
  key: 'id',
  data: order,
  result: z.object({ drink: z.string() }),
  refusals: ['taken'],
  allow: (caller, { customer }) => customer === caller.id,
});
export const Cancel = cafe.command('Cancel', {
  key: 'id',
  data: z.object({ id }),
  refusals: ['no-such-order'],
  allow: () => true,
});
/** It has no key, and its event goes to a log that its data does not name. */
export const Tip = cafe.command('Tip', { data: z.object({ note: z.string() }), allow: () => true });
