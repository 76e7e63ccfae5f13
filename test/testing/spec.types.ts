// Checked by `tsc`: each marked line must fail to compile, and all others must compile.
import { aggregate, domain, processor, projection } from 'baton-events';
import { type Spec, spec } from 'baton-events/testing';
import * as z from 'zod/mini';

const door = domain('door');
const data = z.object({});
const Locked = door.event('Locked', { stream: 'door', data });
const Rang = door.event('Rang', { stream: 'bell', data });
const Lock = door.command('Lock', { data, result: z.number(), refusals: ['open'] });
const Knock = door.command('Knock', { data, refusals: ['asleep'] });

const lock = spec(
  aggregate({
    stream: 'door',
    on: [Lock, Knock],
    events: [Locked],
    initial: 0,
    decide: (count, { type }) => (type === 'Lock' ? [Locked({}), Lock.reply(count)] : undefined),
    evolve: (count) => count + 1,
  }),
);
const bell = spec(processor({ on: [Knock], emits: [Rang], handle: () => Rang({}) }));
const rings = spec(projection({ name: 'rings', on: [Rang], initial: 0, evolve: (count) => count + 1 }));

lock.given(Locked({})).when(Lock({})).thenEmits(Locked({})).thenReplies(1).thenState(2);
lock.when(Lock({}, { onRefusal: Locked({}) })).thenRefuses('open');
lock.when(Lock({}, { expectedVersion: 3 })).thenRefuses('version-conflict');
bell.given(Knock({})).when(Knock({})).thenEmits(Rang({})).thenReplies(null).thenRefuses('asleep');
rings.given(Rang({})).when(Rang({})).thenState({ test: 2 });

// A test that means to send anything can say so.
export const unchecked: Spec<number> = lock;

// @ts-expect-error: an aggregate is given events
lock.given(Lock({}));

// @ts-expect-error: not one of its events
lock.given(Rang({}));

// @ts-expect-error: not one of its commands
lock.when(Locked({}));

// @ts-expect-error: a refusal of another command
lock.when(Lock({})).thenRefuses('asleep');

// @ts-expect-error: not the command's result
lock.when(Lock({})).thenReplies('one');

// @ts-expect-error: it cannot emit this
lock.when(Lock({})).thenState(1).thenEmits(Rang({}));

// @ts-expect-error: not in the processor's `on`
bell.when(Lock({}));

// @ts-expect-error: a misspelt refusal
bell.when(Knock({})).thenRefuses('aslep');

// @ts-expect-error: not in the projection's `on`
rings.when(Locked({}));
