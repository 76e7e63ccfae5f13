import stringify from 'safe-stable-stringify';
import { isPromise } from '../../core/delivery/attempts/attempt.ts';
import { getOrCreate } from '../../core/ports/get-or-create.ts';
import type { Aggregate } from '../../model/aggregate.ts';
import type { App, Declared, Definition } from '../../model/app.ts';
import { BadEvent } from '../../model/errors.ts';
import type { Envelope, Outcome } from '../../model/messages.ts';
import type { Processor } from '../../model/processor.ts';
import type { Projection } from '../../model/views/index.ts';
import type { Process } from './process.ts';
import { observedService, type ServiceCall } from './services.ts';
import type { World } from './world.ts';

/** One run of a processor's or an aggregate's handler. */
export interface HandlerRun {
  readonly process: Process;
  readonly invocation: number;
  readonly messageId: string;
  /** Set if the API decides the command, which is then not stored yet. */
  readonly isAtOnce?: boolean;
  /** The JSON of the data that the handler was given. */
  readonly given: string;
  /** For a debounced processor: the burst's other events, with the JSON of their data by id. */
  readonly earlier?: ReadonlyMap<string, string>;
  /** The JSON of the state that an aggregate decided on. */
  readonly state?: string;
  readonly idempotencyKey?: string;
  readonly calls: ServiceCall[];
  /** What the handler returned. It is unset while the handler runs, and if the handler threw. */
  outcome?: Outcome;
}

export interface HandlerObserver {
  started(run: HandlerRun): void;
  called(run: HandlerRun, call: ServiceCall): void;
}

/** Observes the app's handlers, and injects faults into some of their runs. */
export interface Handlers {
  /** Returns a copy of the definition whose handler is observed as a part of this process. */
  wrap(process: Process, declared: Pick<Declared, 'id' | 'definition'>): Definition;
  /** Returns a copy of the app whose aggregates are observed as they decide in this process of the API. */
  wrapForApi(process: Process, app: App): App;
  /** Stops injecting faults for a message. Returns whether one has struck the message since the last call. */
  clearFault(subscriber: string, messageId: string): boolean;
}

/** The fault that is injected into the runs of one message. A number says how many more runs throw. */
type HandlerFault = number | 'bad' | 'poison';

export function handlers(world: World, observer: HandlerObserver): Handlers {
  const { faults, random } = world;
  const faultsByMessage = new Map<string, HandlerFault>();
  const struck = new Set<string>();

  function drawFault(): HandlerFault {
    if (faults.strikes('poison')) return 'poison';
    return faults.strikes('handler-error') ? random.pick([1, 1, 2, 'bad']) : 0;
  }

  function injectFault(process: Process, { id, type }: Envelope, subscriber = process.fn): void {
    const name = `${subscriber} ${id}`;
    const fault = faultsByMessage.get(name) ?? drawFault();
    faultsByMessage.set(name, typeof fault === 'number' ? Math.max(fault - 1, 0) : fault);
    if (fault === 0) return;
    struck.add(name);
    if (fault === 'poison') process.crash(`is killed by ${type}`);
    const message = 'Simulated: the handler failed';
    throw fault === 'bad' ? new BadEvent(message) : new Error(message);
  }

  /** The API's try uses up none of the worker's faults. Its time limit stops a `decide` that would kill the worker. */
  function injectFaultAtOnce(subscriber: string, { id }: Envelope): void {
    const name = `${subscriber} ${id}`;
    const fault = getOrCreate(faultsByMessage, name, () => drawFault());
    if (fault !== 0) throw new Error('Simulated: the handler failed');
  }

  function observe<T extends Outcome | Promise<Outcome>>(
    process: Process,
    message: Envelope,
    details: Pick<HandlerRun, 'state' | 'idempotencyKey' | 'isAtOnce' | 'earlier'>,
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
    observer.started(run);
    if (!run.isAtOnce) injectFault(process, message);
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
      onCall: (call: ServiceCall) => observer.called(run, call),
      onOutage: () => void struck.add(`${process.fn} ${run.messageId}`),
    };
    const services = Object.entries(uses).map(([name, used]) => [
      name,
      observedService(world, caller, Reflect.get(context, name), used.name),
    ]);
    return Object.fromEntries(services);
  }

  return {
    wrap(process, { id, definition }) {
      if (isOfKind<Processor>(definition, 'processor')) {
        const handle: Processor['handle'] = (message, context) => {
          const burst: Envelope[] = definition.debounce ? Reflect.get(context, 'earlier') : [];
          const earlier = new Map(burst.map((event) => [event.id, jsonOf(event.data)]));
          return observe(process, message, { idempotencyKey: context.idempotencyKey, earlier }, (run) =>
            definition.handle(message, Object.assign(context, servicesFor(run, definition, context))),
          );
        };
        return { ...definition, handle };
      }
      if (isOfKind<Aggregate>(definition, 'aggregate')) {
        const decide: Aggregate['decide'] = (state, command, ...rest) =>
          observe(process, command, { state: jsonOf(state) }, () =>
            definition.decide(state, command, ...rest),
          );
        return { ...definition, decide };
      }
      if (!isOfKind<Projection>(definition, 'projection')) return definition;
      const evolve: Projection['evolve'] = (value, event, key) => {
        assertAlive(process);
        injectFault(process, event, id);
        return definition.evolve(value, event, key);
      };
      return { ...definition, evolve };
    },
    wrapForApi(process, app) {
      const declared = app.declared.map((one) => {
        const { id, definition } = one;
        if (!isOfKind<Aggregate>(definition, 'aggregate')) return one;
        const decide: Aggregate['decide'] = (state, command) =>
          observe(process, command, { state: jsonOf(state), isAtOnce: true }, () => {
            injectFaultAtOnce(id, command);
            return definition.decide(state, command);
          });
        return { ...one, definition: { ...definition, decide } };
      });
      return { ...app, declared };
    },
    clearFault(subscriber, messageId) {
      faultsByMessage.set(`${subscriber} ${messageId}`, 0);
      return struck.delete(`${subscriber} ${messageId}`);
    },
  };
}

export function isOfKind<D extends Definition>(
  definition: Definition | undefined,
  kind: D['kind'],
): definition is D {
  return definition?.kind === kind;
}

/** When a process is killed in one handler, the rest of its batch is still on the stack and must not run. */
function assertAlive(process: Process): void {
  if (!process.isAlive()) throw new Error('Simulated: the process is dead');
}

/** Unlike `JSON.stringify`, this accepts whatever a schema has turned the stored data into, such as a bigint. */
export function jsonOf(value: unknown): string {
  return stringify(value) ?? '';
}
