import { address } from '../../core/contracts/address.ts';
import { byType } from '../../core/contracts/values.ts';
import type { Delivery } from '../../core/delivery/cursor.ts';
import type { OutboxMessage } from '../../core/log/entries.ts';
import type { LogLine } from '../../core/ports/ports.ts';
import type { Runtime } from '../../core/runtime/runtime.ts';
import { BatonError } from '../../model/errors.ts';
import type { MessageType, Outgoing } from '../../model/messages.ts';
import { environmentSecrets } from '../../targets/embedded/secrets.ts';
import type { VirtualClock } from '../../targets/embedded/virtual-clock.ts';
import { clockAt, type TestAppOptions } from '../test-app.ts';

/** The options of `spec` for an aggregate, a processor or a projection. */
export interface SpecOptions extends Pick<TestAppOptions, 'services' | 'now'> {
  /** The key of messages whose type declares none. Default: `test`. */
  readonly key?: string;
  /** A fake for each of the definition's `reads`, under its name there. Default: none. */
  readonly reads?: Readonly<Record<string, unknown>>;
  /** Receives the lines of the handler's `log`, unless the handler has a `logger`. Default: the lines are printed. */
  readonly onLog?: (line: LogLine) => void;
}

/** The part of the engine that one definition needs to run by itself. */
export interface Harness {
  /** This runtime has a clock, services and the routes of commands, but no store. */
  readonly runtime: Runtime;
  readonly clock: VirtualClock;
  /** Validates a message and works out where it goes, as the engine does. */
  store(message: Outgoing, defaultKey?: string): OutboxMessage;
  /** Returns the message as a delivery at the next position of its log. */
  deliver(message: Outgoing, defaultKey?: string): Delivery;
}

export function harness(declared: readonly MessageType[], options: SpecOptions, stream?: string): Harness {
  const types = byType(declared);
  const clock = clockAt(options.now);
  const commands = Object.fromEntries(declared.map(({ type }) => [type, { handler: 'test', stream }]));
  const runtime = {
    clock,
    secrets: environmentSecrets,
    services: new Map(Object.entries(options.services ?? {})),
    random: () => 0,
    monitor: { log: options.onLog },
    settings: {},
    wiring: { commands, subscribers: { test: { id: 'The aggregate' } } },
  } as unknown as Runtime;
  const lengths = new Map<string, number>();
  let count = 0;

  function store(message: Outgoing, defaultKey = options.key ?? 'test'): OutboxMessage {
    const type = types.get(message.type);
    if (!type) {
      const known = [...types.keys()].join(', ');
      throw new BatonError('unknown-type', `${message.type} is none of the definition's types: ${known}`);
    }
    const context = { wiring: runtime.wiring, now: clock.now() };
    const provenance = { source: 'test', hops: 0 };
    const send = address(context, type, message, { provenance, defaultKey, path: `${type.type}.` });
    const onRefusal = message.onRefusal && store(message.onRefusal, defaultKey);
    return { ...send, onRefusal, expectedVersion: message.expectedVersion };
  }

  function deliver(message: Outgoing, defaultKey?: string): Delivery {
    const send = store(message, defaultKey);
    const { kind, type, version, data, source, target } = send;
    const log = `${target.stream}/${target.key}`;
    const sequence = kind === 'event' ? (lengths.get(log) ?? 0) + 1 : 0;
    if (sequence) lengths.set(log, sequence);
    clock.set(send.notBefore ?? 0);
    const id = `test-${++count}`;
    const time = new Date(clock.now()).toISOString();
    const ids = { id, correlationId: id, causationId: null };
    const envelope = { ...ids, ...target, type, version, sequence, time, source, data };
    return { position: count, slot: '', envelope, entry: { ...send, awaited: kind === 'command' } };
  }

  return { runtime, clock, store, deliver };
}

export function readersFrom(reads: object, options: SpecOptions): Readonly<Record<string, unknown>> {
  const missing = Object.keys(reads).find((name) => options.reads?.[name] === undefined);
  if (!missing) return options.reads ?? {};
  const message = `The definition reads \`${missing}\`. Give a stand-in: spec(definition, { reads: { ${missing} } })`;
  throw new BatonError('missing-reader', message);
}
