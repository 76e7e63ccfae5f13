import { BadEvent, domain, processor, projection } from 'baton-events';
import * as z from 'zod/mini';
import { defineApp } from '../../lib/model/app.ts';

export const post = domain('post');
const data = z.object({
  id: z.string(),
  grams: z.optional(z.int()),
  sender: z.optional(z.string()),
  batch: z.optional(z.string()),
  at: z.optional(z.string()),
  fate: z.optional(z.enum(['lost', 'bad'])),
});
const inParcelLog = { stream: 'parcel', key: 'id', data } as const;
export const Posted = post.event('Posted', { ...inParcelLog, open: true });
export const Delivered = post.event('Delivered', inParcelLog);
export const Lost = post.event('Lost', inParcelLog);
export const Noted = post.event('Noted', { ...inParcelLog, open: true });

export const courier = (options = {}) =>
  processor({
    on: [Posted],
    emits: [Delivered, Lost],
    handle({ data }) {
      if (data.fate === 'bad') throw new BadEvent('No address');
      return data.fate === 'lost' ? Lost(data) : Delivered(data);
    },
    ...options,
  });

export const parcels = projection({
  name: 'parcels',
  on: [Posted],
  initial: { grams: 0, sender: null, at: null },
  evolve: (_, { data: { grams = 0, sender = null, at = null } }) => ({ grams, sender, at }),
  indexes: [{ sort: 'grams', as: 'number' }, { sort: 'at', as: 'time' }, { by: ['sender'] }],
});

/** A small app of one domain, with these definitions by file name. */
export const postOffice = (definitions, messages = {}) =>
  defineApp({
    'post/messages.ts': { Posted, Delivered, Lost, Noted, ...messages },
    ...Object.fromEntries(
      Object.entries(definitions).map(([name, made]) => [`post/${name}.ts`, { default: made }]),
    ),
  });

export const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));

/** Publishes events of one type, one for each of the data. Gives their ids. */
export async function publish(http, type, all) {
  const ids = [];
  for (let start = 0; start < all.length; start += 100) {
    const { status, body } = await http.post(
      '/events',
      all.slice(start, start + 100).map((data) => ({ type, data })),
    );
    if (status >= 300) throw new Error(JSON.stringify(body));
    ids.push(...body.events.map(({ id }) => id));
  }
  return ids;
}
