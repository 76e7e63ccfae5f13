import { domain } from 'baton-events';
import * as z from 'zod/mini';

// An app that quotes one guest's data wherever it handles another's message.

const theatre = domain('theatre');

const guest = z.object({ seat: z.string(), guest: z.string(), email: z.string(), town: z.string() });
const personal = {
  subject: 'guest',
  erase: (data: z.input<typeof guest>) => ({ ...data, email: 'erased', town: '' }),
} as const;
const about = { key: 'seat', data: guest, personal, open: true } as const;

export const Reserve = theatre.command('Reserve', { ...about, refusals: ['taken'] });

export const Reserved = theatre.event('Reserved', { ...about, stream: 'seat' });

export const Ask = theatre.command('Ask', {
  ...about,
  result: z.object({ holder: z.email(), towns: z.array(z.string()) }),
});

export const Look = theatre.command('Look', { ...about, result: z.string() });

export const Swap = theatre.command('Swap', about);

export const Wished = theatre.event('Wished', { ...about, stream: 'wish' });

export const Waved = theatre.event('Waved', { ...about, stream: 'wave' });

export const Answered = theatre.event('Answered', { ...about, stream: 'wave' });
