import { address } from '../../core/contracts/address.ts';
import { byType } from '../../core/contracts/values.ts';
import type { Delivery } from '../../core/delivery/cursors/cursor.ts';
import type { OutboxMessage } from '../../core/log/entries.ts';
import type { LogLine } from '../../core/ports/ports.ts';
import type { Runtime } from '../../core/runtime/runtime.ts';
import { allowedData } from '../../features/callers/index.ts';
import type { Caller } from '../../model/auth.ts';
import { BatonError } from '../../model/errors.ts';
import type { MessageType, Outgoing, Refusal } from '../../model/messages.ts';
import { stderrMonitor } from '../../targets/embedded/embedded.ts';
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
  /** Delivers a command as `/me` would for this caller, or gives its refusal. Without a caller, a service sends it. */
  deliverFrom(caller: Caller | undefined, message: Outgoing): Delivery | { readonly refusal: Refusal };
}

export function harness(declared: readonly MessageType[], options: SpecOptions, stream = ''): Harness {
  const types = byType(declared);
  const clock = clockAt(options.now);
  const commands = Object.fromEntries(declared.map(({ type }) => [type, { handler: 'test', stream }]));
  const runtime = {
    clock,
    secrets: environmentSecrets,
    services: new Map(Object.entries(options.services ?? {})),
    random: () => 0,
    monitor: { ...stderrMonitor, log: options.onLog },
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

  const deliverFrom: Harness['deliverFrom'] = (caller, message) => {
    if (!caller) return deliver(message);
    const { data } = store(message);
    const type = types.get(message.type);
    if (type?.kind !== 'command') throw notACommand(message.type);
    try {
      const { envelope, ...delivery } = deliver({
        ...message,
        data: allowedData(runtime.monitor, type, caller, data),
      });
      return { ...delivery, envelope: { ...envelope, caller } };
    } catch (error) {
      return { refusal: notAllowedIn(error) };
    }
  };

  return { runtime, clock, store, deliver, deliverFrom };
}

export function notACommand(type: string): BatonError {
  return new BatonError(
    'invalid-option',
    `A caller sends only commands, and ${type} is an event. Leave out \`as\`.`,
  );
}

/** A spec shows `allow` saying no as a refusal. Any other error is thrown again. */
export function notAllowedIn(error: unknown): Refusal {
  if (error instanceof BatonError && error.status === 403)
    return { code: 'not-allowed', detail: error.message };
  throw error;
}

export function readersFrom(reads: object, options: SpecOptions): Readonly<Record<string, unknown>> {
  const missing = Object.keys(reads).find((name) => options.reads?.[name] === undefined);
  if (!missing) return options.reads ?? {};
  const message = `The definition reads \`${missing}\`. Give a stand-in: spec(definition, { reads: { ${missing} } })`;
  throw new BatonError('missing-reader', message);
}
