// A simulation has no deploys, so here the feed refuses two of its types until the scenario shares them.

import { defineApp, domain, processor, projection, remote, share } from 'baton-events';
import { simulate } from 'baton-events/testing';
import { expect, it, vi } from 'vitest';
import * as z from 'zod/mini';

const withheld = vi.hoisted(() => new Set());
vi.mock('../../lib/compose/feeds.ts', async (original) => {
  const feeds = await original();
  const serveFeed = (ports, feed, request) =>
    feeds.serveFeed(ports, { ...feed, types: feed.types.filter((type) => !withheld.has(type)) }, request);
  return { ...feeds, serveFeed };
});

const data = z.object({ id: z.string(), n: z.number() });
const all = ['Sent', 'Lost', 'Priced'].map((type) =>
  domain('parcels').event(type, { stream: 'parcel', key: 'id', data }),
);
const [Seen, Heard] = ['Seen', 'Heard'].map((type) =>
  domain('claims').event(type, { stream: type.toLowerCase(), key: 'id', data }),
);
const trail = { on: all, initial: [], evolve: (seen, { data }) => [...seen, data.n] };
const echo = (Echo) => ({ default: processor({ on: all, emits: [Echo], handle: ({ data }) => Echo(data) }) });

const post = defineApp({ 'parcels/share.ts': { default: share({ events: all, with: ['desk'] }) } });
const desk = defineApp({
  'claims/post.ts': { default: remote({ app: 'post', events: all }) },
  'claims/trail.ts': { default: projection({ ...trail, name: 'trail' }) },
  'claims/across.ts': { default: projection({ ...trail, name: 'across', key: ({ data }) => data.id }) },
  'claims/running.ts': echo(Heard),
  'claims/paused.ts': echo(Seen),
});

const KEYS = ['a', 'b'];
const NUMBERS = Array.from({ length: 12 }, (_, n) => n);

it("gives views and a processor that was behind the owner's order of a late history, under every fault", async () => {
  const numbersOf = async (reader, type, id) =>
    (await reader.events(type)).filter(({ key }) => key === id).map(({ data }) => data.n);
  let [unsorted, paused] = [0, 0];
  const { faults, seeds } = await simulate(desk, {
    name: 'desk',
    apps: { post },
    maxSteps: 40_000,
    seeds: Number(process.env.SEEDS ?? 30),
    from: Number(process.env.FROM ?? 1),
    async scenario(reader) {
      const publish = (numbers) =>
        Promise.all(
          KEYS.map(async (id) => {
            for (const n of numbers) await reader.app('post').publish(reader.random.pick(all), { id, n });
          }),
        );
      withheld.add('Lost').add('Priced');
      await reader.post('/subscribers/claims.paused/pause', {});
      await publish(NUMBERS.slice(0, 8));
      await reader.advance({ minutes: 6 });
      withheld.delete('Lost');
      await publish(NUMBERS.slice(8, 10));
      await reader.advance({ seconds: reader.random.pick([1, 20, 400]) });
      withheld.clear();
      await publish(NUMBERS.slice(10));
      await reader.advance({ minutes: 6 });
      await reader.settle();
      // The simulated operator may have ended the pause early.
      const stayedPaused = (await reader.events(Seen)).length === 0;
      if (stayedPaused) paused++;
      await reader.post('/subscribers/claims.paused/resume', {});
      await reader.advance({ minutes: 30 });
      return { stayedPaused };
    },
    invariants: {
      async "both views have the owner's order"(reader) {
        for (const id of KEYS)
          for (const view of ['trail', 'across']) expect(await reader.view(view, id), view).toEqual(NUMBERS);
      },
      async 'each processor has run once for each event'(reader, { stayedPaused }) {
        for (const id of KEYS) {
          const heard = await numbersOf(reader, Heard, id);
          if (heard.join() !== NUMBERS.join()) unsorted++;
          expect(heard.sort((a, b) => a - b)).toEqual(NUMBERS);
          const seen = await numbersOf(reader, Seen, id);
          expect(stayedPaused ? seen : seen.sort((a, b) => a - b)).toEqual(NUMBERS);
        }
      },
    },
  });
  expect(unsorted).toBeGreaterThan(0);
  expect(paused).toBeGreaterThan(seeds * 0.7);
  for (const fault of ['crash', 'stall', 'lost-answer', 'late-write', 'overlap', 'loss'])
    expect(faults[fault], fault).toBeGreaterThan(0);
});
