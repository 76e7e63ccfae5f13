import stringify from 'safe-stable-stringify';
import { isPromise } from '../../core/delivery/attempt.ts';
import type { Aggregate } from '../../model/aggregate.ts';
import type { Definition } from '../../model/app.ts';
import { BadEvent } from '../../model/errors.ts';
import type { Envelope, Outcome } from '../../model/messages.ts';
import type { Processor } from '../../model/processor.ts';
import type { Projection } from '../../model/views/index.ts';
import { type OutsideCall, watched } from './outside.ts';
import type { Process } from './process.ts';
import type { World } from './world.ts';

/** One run of a processor's or an aggregate's handler. */
export interface HandlerRun {
  readonly process: Process;
  readonly invocation: number;
  readonly messageId: string;
  /** The JSON of the data that it was given. */
  readonly given: string;
  /** The JSON of the state that an aggregate decided on. */
  readonly state?: string;
  readonly idempotencyKey?: string;
  readonly calls: OutsideCall[];
  /** Unset unless it has returned. */
  outcome?: Outcome;
}

export interface Witness {
  started(run: HandlerRun): void;
  called(run: HandlerRun, call: OutsideCall): void;
}

/** Watches the user's handlers, and makes some of them fail. */
export interface Handlers {
  /** The definition as this process runs it. */
  wrap(process: Process, definition: Definition): Definition;
  /** Ends what the simulation does to a message. False if it has done nothing to it since it was last cured. */
  cure(subscriber: string, messageId: string): boolean;
}

/** What is done to each run for one message. A number is how many more of them throw. */
type Affliction = number | 'bad' | 'poison';

export function handlers(world: World, witness: Witness): Handlers {
  const { faults, random } = world;
  const afflictions = new Map<string, Affliction>();
  const harmed = new Set<string>();

  function newAffliction(): Affliction {
    if (faults.strikes('poison')) return 'poison';
    return faults.strikes('handler-error') ? random.pick([1, 1, 2, 'bad']) : 0;
  }

  function afflict(process: Process, { id, type }: Envelope): void {
    const name = `${process.fn} ${id}`;
    const affliction = afflictions.get(name) ?? newAffliction();
    afflictions.set(name, typeof affliction === 'number' ? Math.max(affliction - 1, 0) : affliction);
    if (affliction === 0) return;
    harmed.add(name);
    if (affliction === 'poison') process.crash(`is killed by ${type}`);
    const message = 'Simulated: the handler failed';
    throw affliction === 'bad' ? new BadEvent(message) : new Error(message);
  }

  function observe<T extends Outcome | Promise<Outcome>>(
    process: Process,
    message: Envelope,
    details: Pick<HandlerRun, 'state' | 'idempotencyKey'>,
    handle: (run: HandlerRun) => T,
  ): T {
    assertAlive(process);
    const run: HandlerRun = {
      ...details,
      process,
      invocation: process.invocation(),
      messageId: message.id,
      given: jsonOf(message.data),
      calls: [],
    };
    witness.started(run);
    afflict(process, message);
    const returned = <O extends Outcome>(outcome: O): O => {
      run.outcome = outcome ?? [];
      return outcome;
    };
    const result: Outcome | Promise<Outcome> = handle(run);
    return (isPromise(result) ? result.then(returned) : returned(result)) as T;
  }

  function servicesFor(run: HandlerRun, { uses }: Processor, context: object): object {
    const { process } = run;
    const caller = {
      process,
      onCall: (call: OutsideCall) => witness.called(run, call),
      onOutage: () => void harmed.add(`${process.fn} ${run.messageId}`),
    };
    const services = Object.entries(uses).map(([name, used]) => [
      name,
      watched(world, caller, Reflect.get(context, name), used.name),
    ]);
    return Object.fromEntries(services);
  }

  const watchers = {
    processor: (process: Process, processor: Processor): Pick<Processor, 'handle'> => ({
      handle: (message, context) =>
        observe(process, message, { idempotencyKey: context.idempotencyKey }, (run) =>
          processor.handle(message, Object.assign(context, servicesFor(run, processor, context))),
        ),
    }),
    aggregate: (process: Process, aggregate: Aggregate): Pick<Aggregate, 'decide'> => ({
      decide: (state, command, ...rest) =>
        observe(process, command, { state: jsonOf(state) }, () => aggregate.decide(state, command, ...rest)),
    }),
    projection: (process: Process, projection: Projection): Pick<Projection, 'evolve'> => ({
      evolve(value, event, key) {
        assertAlive(process);
        afflict(process, event);
        return projection.evolve(value, event, key);
      },
    }),
  };

  return {
    wrap(process, definition) {
      const watcher = watchers[definition.kind as keyof typeof watchers];
      return watcher ? { ...definition, ...watcher(process, definition as never) } : definition;
    },
    cure(subscriber, messageId) {
      afflictions.set(`${subscriber} ${messageId}`, 0);
      return harmed.delete(`${subscriber} ${messageId}`);
    },
  };
}

/** A process that is killed in one handler still has the others of its batch on the stack. */
function assertAlive(process: Process): void {
  if (!process.isAlive()) throw new Error('Simulated: the process is dead');
}

/** A schema may turn stored data into what JSON cannot hold. */
export function jsonOf(value: unknown): string {
  return stringify(value) ?? '';
}
