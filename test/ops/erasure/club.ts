// A club whose teams answer with their members' data, and whose bookings start runs that are somebody else's.

import * as z from 'zod/mini';
import { aggregate } from '../../../lib/index.ts';
import { shop } from './shop.ts';

const text = z.string();

export const Joined = shop.event('Joined', {
  stream: 'team',
  key: 'team',
  open: true,
  data: z.object({ team: text, member: text, name: text, town: text, email: text, nick: text, iban: text }),
  personal: {
    subject: 'member',
    erase: (data) => ({ ...data, name: 'gone', town: 'nowhere', email: 'none', nick: 'gone', iban: 'none' }),
  },
});

export const person = (nick: string, town: string) => ({
  team: 't',
  member: `m-${nick}`,
  name: `${nick} Smith`,
  town,
  email: `${nick}@example.org`,
  nick: `${nick}_s`,
  iban: `DE99${nick.charCodeAt(0)}00000`,
});

export const ada = { ...person('ada', 'Berlin'), name: 'Ada Lovelace', iban: 'DE4450010517' };

export const asking = (result: z.ZodMiniType = z.unknown()) =>
  shop.command('Ask', { key: 'team', open: true, data: z.object({ team: text }), result });

/** `answer` gets the members in the order in which they joined. */
export const teamsAnswering = (Ask, answer) =>
  aggregate({
    stream: 'team',
    on: [Ask],
    events: [Joined],
    initial: [],
    evolve: (all, { data }) => [...all, data],
    decide: (all) => Ask.reply(answer(all)),
  });
