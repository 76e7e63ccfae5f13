// Checked by `tsc`: each marked line must fail to compile, and all others must compile.
import { aggregate, domain, type Flow, processor, projection, type RunOf, workflow } from 'baton-events';
import { type RunInput, type RunStatus, type Spec, spec } from 'baton-events/testing';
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
spec(processor({ on: [Knock], emits: [Rang], handle: ({ key }) => [key === 'front' ? Rang({}) : null] }));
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

const event = <Type extends string>(type: Type) => door.event(type, { stream: 'door', data });
const command = <Type extends string>(type: Type) => door.command(type, { data });
const [Left, Called, Moved] = [event('Left'), event('Called'), event('Moved')];
const [Unlock, Wave, Dim, Shut, Peek, Wait] = [
  command('Unlock'),
  command('Wave'),
  command('Dim'),
  command('Shut'),
  command('Peek'),
  command('Wait'),
];

const dimming = workflow({
  name: 'dimming',
  input: data,
  steps: (flow) => flow.send('dim', Dim, () => ({})),
});
const leaving = workflow({
  name: 'leaving',
  on: Left,
  cancelOn: [Called],
  steps: (flow) =>
    flow
      .send('lock', Lock, () => ({}), {
        compensate: { command: Unlock, data: () => ({}) },
        recover: (refused) => refused.send('shut', Shut, () => ({})),
      })
      .parallel(
        (side) => side.waitForAny('first', [Rang, Wave], { seconds: 1 }),
        (side) => side.call('lights', dimming, () => ({})),
      )
      .branch(
        ({ first }) => first.type === 'Rang',
        (yes) => yes.each('peeks', Peek, () => []),
      )
      .repeat((round) => round.waitFor('wait', Wait, { seconds: 1 }), { until: () => true })
      .publish('locked', Locked, () => ({}))
      .returns(({ lock }) => lock),
});
const leave = spec(leaving, {
  replies: { Lock: () => Lock.refuse('open'), Dim: () => Dim.reply(undefined) },
});

leave.when(Left({})).thenEmits(Lock({}), Unlock({}), Shut({}), Dim({}), Peek({}), Locked({}));
leave.given(Left({}), Rang({}), Wait({}), { after: { days: 1 } }, { answer: 1 }).when(Called({}));
leave.given(Left({})).as({ id: 'ada' }).when(Wave({})).thenRefuses('not-allowed').thenState('waiting');

export const uncheckedRun: Spec<RunStatus, RunInput> = leave;

// The compiler cannot see the messages of a part that is declared as a plain `Flow`, so it allows any.
const part = (flow: Flow<RunOf<unknown>>): Flow<RunOf<unknown>> => flow.send('knock', Knock, () => ({}));
spec(workflow({ name: 'shared', on: Left, steps: (flow) => flow.parallel(part) }), {
  replies: { Knock: () => Knock.refuse('asleep') },
})
  .when(Left({}))
  .thenEmits(Knock({}));

// @ts-expect-error: no step waits for it
leave.given(Left({}), Moved({}));

// @ts-expect-error: the workflow sends it, and does not take it
leave.when(Lock({}));

// @ts-expect-error: no step sends it
leave.when(Left({})).thenEmits(Knock({}));

// @ts-expect-error: a step's refusal fails the run, and is not the refusal of `when`
leave.when(Left({})).thenRefuses('open');

// @ts-expect-error: without a caller, nothing is refused
leave.when(Wave({})).thenRefuses('not-allowed');

// @ts-expect-error: not a status
leave.when(Left({})).thenState('done');

// @ts-expect-error: no step sends this command
spec(leaving, { replies: { Knock: () => Knock.refuse('asleep') } });

// @ts-expect-error: a refusal of another command
spec(leaving, { replies: { Lock: () => Knock.refuse('asleep') } });
