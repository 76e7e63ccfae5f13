import {
  aggregate,
  BadEvent,
  defineApp,
  domain,
  externalProjection,
  fixed,
  processor,
  projection,
  repair,
  service,
} from 'baton-events';
import * as z from 'zod/mini';

// What the reference app uses little or not at all: every checkpoint location, unordered cursors, sends to many
// logs from one, refusals that become events, delays, repairs of commands, and data that goes to blobs.

const workshop = domain('workshop');
const job = z.object({ n: z.int(), bin: z.string(), note: z.string() });
const event = (type: string, stream: string, key?: 'bin') => workshop.event(type, { stream, key, data: job });

export const Ordered = event('Ordered', 'bench');
export const Sorted = event('Sorted', 'bench');
export const Polished = event('Polished', 'bench');
export const Overflowed = event('Overflowed', 'spill', 'bin');
export const Shelved = event('Shelved', 'shelf', 'bin');
export const Reminded = event('Reminded', 'shelf', 'bin');
export const Stored = event('Stored', 'bin', 'bin');
export const Labelled = event('Labelled', 'label', 'bin');
export const Store = workshop.command('Store', { key: 'bin', data: job, refusals: ['full'] });
export const Label = workshop.command('Label', { key: 'bin', data: job });

export const BIN_SIZE = 3;
export const REMINDER_SECONDS = 1000;

const database = service<{ append(generation: number, events: readonly object[]): Promise<void> }>(
  'database',
  {
    create: () => ({ append: async () => {} }),
  },
);

const definitions = {
  sorter: processor({
    on: [Ordered],
    emits: [Sorted, Store, Overflowed],
    handle: ({ data }) => [Sorted(data), Store(data, { onRefusal: Overflowed(data) })],
  }),
  shelver: processor({
    on: [Ordered],
    emits: [Shelved, Reminded],
    handle: ({ data }) => [
      Shelved(data),
      data.n % 4 === 0 ? Reminded(data, { delaySeconds: REMINDER_SECONDS }) : undefined,
    ],
  }),
  polisher: processor({
    on: [Ordered],
    emits: [Polished],
    ordered: false,
    retry: fixed({ attempts: 2, seconds: 1 }),
    handle: async ({ data }) => Polished(data),
  }),
  watcher: processor({ on: [Sorted, Shelved], handle: async () => {} }),
  bin: aggregate({
    stream: 'bin',
    on: [Store],
    events: [Stored],
    sends: [Label],
    initial: 0,
    decide: (count, { data }) =>
      count < BIN_SIZE ? [Stored(data), Label(data)] : Store.refuse('full', 'The bin is full'),
    evolve: (count) => count + 1,
  }),
  labeller: processor({
    on: [Label],
    emits: [Labelled],
    handle({ data }) {
      if (data.note === 'smudged') throw new BadEvent('The note cannot be read');
      return Labelled(data);
    },
  }),
  'labeller.repair': repair({ on: [Label], rules: { wipe: ({ data }) => ({ ...data, note: '' }) } }),
  totals: projection({
    name: 'totals',
    on: [Sorted, Shelved],
    key: ({ data }) => [data.bin, 'all'],
    initial: 0,
    evolve: (total) => total + 1,
  }),
  archive: externalProjection({
    name: 'archive',
    on: [Ordered],
    uses: { database },
    write: (events, { database, generation }) => database.append(generation, events),
  }),
  shelves: projection({
    name: 'shelves',
    on: [Shelved],
    initial: [],
    evolve: (all, { data }) => [...all, data.n],
  }),
};

export const app = defineApp(
  Object.fromEntries(
    Object.entries(definitions).map(([name, definition]) => [`workshop/${name}.ts`, { default: definition }]),
  ),
);
