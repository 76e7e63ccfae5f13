import { domain } from 'baton-events';
import * as z from 'zod/mini';

const practice = domain('practice');

/** Every message has the same fields, and the patient is known by their email address. */
export const visit = z.object({ chair: z.string(), email: z.string(), note: z.string() });
const personal = {
  subject: 'email',
  erase: ({ chair }: z.input<typeof visit>) => ({ chair, email: 'erased@example.invalid', note: '' }),
} as const;
const about = { key: 'chair', data: visit, personal, open: true } as const;
const allow = () => true;

export const Book = practice.command('Book', { ...about, allow, result: z.string() });
export const Consent = practice.command('Consent', { ...about, allow });
export const Recall = practice.command('Recall', { ...about, result: z.string(), refusals: ['moved'] });
export const Withdraw = practice.command('Withdraw', about);
export const Wipe = practice.command('Wipe', { key: 'chair', data: z.object({ chair: z.string() }), allow });

export const Booked = practice.event('Booked', { ...about, stream: 'chair' });
export const Wiped = practice.event('Wiped', { stream: 'chair', data: z.object({}) });
export const Noted = practice.event('Noted', { ...about, stream: 'note' });
export const Referred = practice.event('Referred', { ...about, stream: 'referral' });
export const Seated = practice.event('Seated', { ...about, stream: 'seat' });
export const Declined = practice.event('Declined', { ...about, stream: 'reply' });
export const Left = practice.event('Left', { ...about, stream: 'door' });

export const RecallBegun = practice.event('RecallBegun', {
  stream: 'recall',
  data: z.object({ visits: z.array(visit) }),
  open: true,
  personal: {
    subject: ({ visits }) => visits.map(({ email }) => email),
    erase: ({ visits }, subject) => ({
      visits: visits.map((one) => (one.email === subject ? personal.erase(one) : one)),
    }),
  },
});
