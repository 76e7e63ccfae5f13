// Checked by `tsc`: each marked line must fail to compile, and all others must compile.
import {
  type AnyEvent,
  aggregate,
  domain,
  type EventType,
  type Outcome,
  type Outgoing,
  type Processor,
  processor,
  type Schema,
} from 'baton-events';
import * as z from 'zod/mini';

const door = domain('door');
const data = z.object({ force: z.boolean() });
const Locked = door.event('Locked', { stream: 'door', data });
const Lock = door.command('Lock', { data, result: z.number(), refusals: ['open'] });
const Knock = door.command('Knock', { data });
const Ask = door.command('Ask', { data, result: z.optional(z.string()) });
const locks = { on: [Lock], emits: [Locked] } as const;
const state = { stream: 'door', events: [Locked], initial: 0, evolve: (count: number) => count + 1 } as const;

processor({ ...locks, handle: ({ data }) => [Locked(data), Lock.reply(1)] });
processor({ ...locks, handle: async ({ data }) => (data.force ? Lock.reply(1) : Lock.refuse('open', '')) });
processor({
  ...locks,
  handle: ({ data }) => (data.force ? Lock.reply(1) : Promise.resolve([Lock.reply(2)])),
});
processor({ ...locks, handle: ({ data }) => [...[data].map((one) => Locked(one)), Lock.reply(1)] });
processor({ ...locks, handle: () => Lock.refuse('open', '') });
processor({ ...locks, handle: () => Promise.reject(new Error('jammed')) });
processor({ ...locks, handle: (): Outcome<typeof Lock, typeof Locked> => Lock.reply(1) });
processor({ on: [Knock, Ask], handle() {} });
processor({ on: [Lock, Knock], handle: ({ type }) => (type === 'Lock' ? Lock.reply(1) : undefined) });
processor({ on: [Lock], handle: () => JSON.parse('null') });

// @ts-expect-error: it returns nothing
processor({ ...locks, handle() {} });

// @ts-expect-error: it returns only an event
processor({ ...locks, handle: async ({ data }) => [Locked(data)] });

// @ts-expect-error: one path has no reply
processor({
  ...locks,
  handle: async ({ data }) => (data.force ? [Locked(data)] : [Locked(data), Lock.reply(1)]),
});

// @ts-expect-error: one path returns nothing
processor({ ...locks, handle: ({ data }) => (data.force ? Lock.reply(1) : undefined) });

// @ts-expect-error: Lock is refused or carried out, but never replied to
aggregate({
  ...state,
  on: [Lock, Knock],
  decide: (count, { data }) => (count ? Lock.refuse('open', '') : Locked(data)),
});

// @ts-expect-error: a decision cannot be asynchronous
aggregate({ ...state, on: [Lock], decide: async () => Lock.reply(1) });

// @ts-expect-error: a number is no message
processor({ on: [Locked], handle: () => 1 });

// @ts-expect-error: the type that the result is assigned to does not stand in for `emits`
export const annotated: Processor = processor({ on: [Locked], handle: ({ data }) => Locked(data) });

// Functions that make processors for any event compile too.
export function listener<E extends AnyEvent>(event: E): Processor {
  return processor({ on: [event], handle() {} });
}

export function repeater<Type extends string>(event: EventType<Type, Schema>): Processor {
  return processor({ on: [Locked], emits: [event], handle: async ({ data }) => [event(data)] });
}

export function forwarder<E extends AnyEvent>(event: E, make: () => Outgoing<E['type']>): Processor {
  return processor({ on: [Locked], emits: [event], handle: () => make() });
}
