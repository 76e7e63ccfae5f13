import { domain, service } from 'baton-events';
import * as z from 'zod/mini';

const hire = domain('hire');
const rental = z.object({ id: z.string(), notes: z.optional(z.string()) });

export const Invoiced = hire.event('Invoiced', {
  stream: 'account',
  key: 'account',
  open: true,
  data: z.object({ account: z.string(), amount: z.int() }),
});
export const Booked = hire.event('Booked', { stream: 'rental', key: 'id', open: true, data: rental });

export const Charge = hire.command('Charge', { data: rental });
export const Refund = hire.command('Refund', { data: rental });
export const HandOver = hire.command('HandOver', { data: rental });
export const Decline = hire.command('Decline', { data: rental });
export const Order = hire.command('Order', {
  open: true,
  data: z.object({
    email: z.email(),
    items: z.array(z.object({ tool: z.string(), days: z.int() })).check(z.minLength(1)),
  }),
});

/** The outside world. Tests replace it with one that fails. */
export const gateway = service('gateway', { create: () => ({ call(_type: string, _data: unknown) {} }) });
