// Each declaration has one mistake. `compile-errors.test.ts` reads what the compiler says about them.
import { aggregate, domain, processor, route, schedule, source } from 'baton-events';
import * as z from 'zod/mini';

const door = domain('door');
const data = z.object({ by: z.string() });
const Locked = door.event('Locked', { stream: 'door', data });
const Rang = door.event('Rang', { stream: 'bell', data });
const Lock = door.command('Lock', { data, result: z.boolean() });

processor({ on: [Locked], handle: ({ data }) => Rang(data) });
processor({ on: [Locked], emits: [Lock], handle: async ({ data }) => [Lock(data), Rang(data)] });
processor({ on: [Locked], emits: [Lock], handle: ({ data }) => Lock(data, { onRefusal: Rang(data) }) });
aggregate({
  stream: 'door',
  on: [Lock],
  events: [Locked],
  initial: 0,
  decide: (_, { data }) => [Rang(data), Lock.reply(true)],
  evolve: (count) => count,
});
schedule({ cron: '0 0 * * *', emits: [Lock], handle: () => Rang({ by: 'clock' }) });
source({ pattern: {}, detail: data, emits: [Lock], handle: ({ detail }) => Rang(detail) });
route({ path: '/bell', emits: [Lock], handle: ({ id }) => ({ send: [{ ...Rang({ by: 'post' }), id }] }) });
processor({ on: [Locked], handle: () => Lock.reply(true) });
processor({ on: [Lock], emits: [Locked], handle: ({ data }) => Locked(data) });
