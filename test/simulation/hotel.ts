import {
  aggregate,
  BadEvent,
  defineApp,
  domain,
  fixed,
  processor,
  projection,
  topic,
  workflow,
} from 'baton-events';
import * as z from 'zod/mini';

// An app that copies its guests' phone numbers wherever it can: into replies, refusals, errors, states, row keys and tasks.

const hotel = domain('hotel');
const stay = z.object({ stay: z.string(), guest: z.string(), phone: z.string(), passport: z.string() });
const personal = { subject: 'guest', erase: (data) => ({ ...data, phone: 'erased', passport: '' }) };
const about = { key: 'stay', data: stay, personal, open: true };

export const Forgotten = hotel.event('Forgotten', {
  stream: 'guest',
  key: 'guest',
  data: z.object({ guest: z.string() }),
});
export const Book = hotel.command('Book', {
  ...about,
  result: z.object({ text: z.string() }),
  refusals: ['taken'],
});
export const Booked = hotel.event('Booked', {
  ...about,
  stream: 'stay',
  personal: { ...personal, announce: ({ guest }) => Forgotten({ guest }) },
});
export const Leave = hotel.command('Leave', {
  key: 'stay',
  data: z.object({ stay: z.string() }),
  open: true,
});
/** Staff ask these about a stay, so they are nobody's. */
const ofStay = { key: 'stay', data: z.object({ stay: z.string() }), open: true };
const Peek = hotel.command('Peek', { ...ofStay, result: z.string() });
export const Search = hotel.command('Search', { ...ofStay, result: z.string() });
export const Inspected = hotel.event('Inspected', { ...ofStay, stream: 'inspection' });
const Noted = hotel.event('Noted', { ...ofStay, stream: 'inspection' });
const Left = hotel.event('Left', { ...about, stream: 'stay' });
export const Reminded = hotel.event('Reminded', { ...about, stream: 'reminder' });
const Charge = hotel.command('Charge', { ...about, result: z.object({ receipt: z.string() }) });
const Refund = hotel.command('Refund', about);
export const Charged = hotel.event('Charged', { ...about, stream: 'bill' });
/** All guests share one log. */
export const Complained = hotel.event('Complained', { ...about, key: undefined, stream: 'desk' });

const stays = projection({
  name: 'stays',
  on: [Booked, Left],
  initial: { phone: '', passports: [] },
  evolve: ({ passports }, { data }) => ({ phone: data.phone, passports: [...passports, data.passport] }),
  indexes: [{ sort: 'phone', as: 'text' }],
});

const phones = projection({
  name: 'phones',
  on: [Booked, Complained],
  key: ({ data }) => [data.phone, 'all'],
  initial: [],
  // With the passports of complaints too, the row `all` could pass the limit of 1 MB.
  evolve: (all, { type, data }) => [...all, data.phone + (type === 'Booked' ? data.passport : '')].sort(),
});

const definitions = {
  stay: aggregate({
    stream: 'stay',
    on: [Book, Leave, Peek],
    events: [Booked, Left],
    snapshotEvery: 1,
    initial: null,
    decide(state, { type, data }) {
      if (type === 'Leave') return state ? Left(state) : [];
      if (type === 'Peek') return Peek.reply(`Held by ${state?.phone}`);
      if (state) return Book.refuse('taken', `Taken by ${state.phone}, not by ${data.phone}`);
      return [Booked(data), Book.reply({ text: `We will call ${data.phone}` })];
    },
    evolve: (_, { data }) => data,
  }),
  reminder: processor({
    on: [Booked],
    emits: [Reminded],
    retry: fixed({ attempts: 5, seconds: 20 }),
    async handle({ data }, { attempt }) {
      if (attempt === 1) throw new Error(`No answer from ${data.phone}`);
      return Reminded(data, { delaySeconds: data.stay.endsWith('0') ? 30 : 3000 });
    },
  }),
  manager: processor({
    on: [Complained],
    ordered: false,
    handle({ data }) {
      throw new BadEvent(`Nobody wants to call ${data.phone}`);
    },
  }),
  till: processor({
    on: [Charge, Refund],
    emits: [Charged],
    handle: ({ type, data }) =>
      type === 'Charge' ? [Charged(data), Charge.reply({ receipt: `Paid by ${data.phone}` })] : undefined,
  }),
  visit: workflow({
    name: 'visit',
    on: Booked,
    steps: (flow) =>
      flow
        .send('charge', Charge, ({ input }) => input, {
          compensate: { command: Refund, data: ({ sent }) => sent },
        })
        .waitFor('left', Left, { seconds: 864_000 })
        .ask('review', {
          title: ({ input }) => `Call ${input.phone}`,
          data: ({ left }) => ({ phone: left.phone }),
          answer: z.object({ remark: z.string() }),
          seconds: 864_000,
        }),
  }),
  stays,
  phones,
  porter: processor({
    on: [Search],
    reads: { phones },
    async handle(_, { phones }) {
      const { items } = await phones.find();
      return Search.reply(`We know ${items.map(({ key }) => key).join(' and ')}`);
    },
  }),
  inspector: processor({
    on: [Inspected],
    emits: [Noted],
    reads: { stays },
    retry: fixed({ attempts: 5, seconds: 600 }),
    async handle({ data }, { attempt, stays }) {
      if (attempt === 1) throw new Error(`The room of ${(await stays.get(data.stay))?.phone} is locked`);
      return Noted(data);
    },
  }),
  inspection: workflow({
    name: 'inspection',
    on: Inspected,
    heardBy: { 'hotel.reminder': true, 'hotel.visit': true, 'hotel.feed': true },
    steps: (flow) =>
      flow
        .send('peek', Peek, ({ input }) => input)
        .ask('sign', { title: ({ peek }) => peek, answer: z.boolean(), seconds: 864_000 }),
  }),
  feed: topic({ name: 'feed', on: [Booked, Complained] }),
};

export const app = defineApp({
  'hotel/messages.ts': { Forgotten, Complained },
  ...Object.fromEntries(
    Object.entries(definitions).map(([name, definition]) => [`hotel/${name}.ts`, { default: definition }]),
  ),
});
