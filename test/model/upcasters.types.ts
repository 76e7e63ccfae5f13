// Checked by `tsc`: each marked line must fail to compile, and all others must compile.
import { domain } from 'baton-events';
import * as z from 'zod/mini';

const till = domain('till');
const data = z.object({
  cents: z.number(),
  currency: z.enum(['EUR', 'USD']),
  tags: z.array(z.literal('old')),
  place: z.tuple([z.number(), z.number()]),
  note: z._default(z.string(), ''),
});
const sale = { stream: 'sale', data };
const current: z.input<typeof data> = { cents: 1, currency: 'EUR', tags: [], place: [0, 0] };

till.event('Sold', {
  ...sale,
  version: 3,
  upcast: {
    1: (old: { price: string }) => ({ cents: Number(old.price), unit: 'cent' }),
    2: ({ cents }: { cents: number; unit: 'cent' }) => ({
      cents,
      currency: 'EUR',
      tags: ['old'],
      place: [0, 0],
    }),
  },
});

// An upcaster need not say what it takes.
till.event('Sold', { ...sale, version: 3, upcast: { 1: () => 0, 2: (_old) => current } });
till.event('Sold', { ...sale, version: 2, upcast: { 1: (_old) => ({ ...current, currency: 'USD' }) } });

// @ts-expect-error: fields of the current version are missing
till.event('Sold', { ...sale, version: 2, upcast: { 1: (old: { cents: number }) => old } });

// @ts-expect-error: not one of the currencies
till.event('Sold', { ...sale, version: 2, upcast: { 1: () => ({ ...current, currency: 'GBP' }) } });

// @ts-expect-error: the first does not return what the second takes
till.event('Sold', { ...sale, version: 3, upcast: { 1: () => 'one', 2: (_old: number) => current } });

// @ts-expect-error: a command's upcasters are checked too
till.command('Sell', { data, version: 2, upcast: { 1: () => ({ cents: '1' }) } });
