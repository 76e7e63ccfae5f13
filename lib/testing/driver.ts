import { upcast } from '../core/contracts/upcast.ts';
import { loadCursor } from '../core/delivery/cursors/cursor.ts';
import type { Reply } from '../core/delivery/stored.ts';
import { readIncident } from '../core/incidents/list.ts';
import { logsAfter } from '../core/log/catalogue.ts';
import type { OutboxMessage } from '../core/log/entries.ts';
import { inboxLog } from '../core/log/inbox.ts';
import { awaitLastCommit } from '../core/log/latest.ts';
import { eventsAfter } from '../core/log/read.ts';
import type { Failure } from '../core/ports/error-text.ts';
import { required } from '../core/ports/required.ts';
import { addressCommand, handlerOfRequest } from '../core/publish/commands.ts';
import { publicationOf, type Receipt } from '../core/publish/publication.ts';
import { publish } from '../core/publish/publish.ts';
import { subscriberOf } from '../core/runtime/registry.ts';
import type { Deployment, Runtime } from '../core/runtime/runtime.ts';
import { decideOrSend } from '../features/aggregates/index.ts';
import type { App } from '../model/app.ts';
import { messageTypesOf } from '../model/app.ts';
import { authOf, type Caller } from '../model/auth.ts';
import { BatonError } from '../model/errors.ts';
import { checkedOptions } from '../model/known-options.ts';
import type { AnyCommand, AnyEvent, Envelope, Key, SendOptions, Stored } from '../model/messages.ts';
import type { InputOf, Schema } from '../model/schema.ts';
import { type CallerDriver, callerDriver, checkCaller, resultOf } from './as-caller.ts';
import { everyPage, type Http, httpWith, rowAt } from './http.ts';

/** The options of a command that a test sends. */
export interface RequestOptions {
  /** The key, for a command whose type declares none. Default: the type's `key` gives it. */
  readonly key?: Key;
  /** A command that is sent again with the same value is carried out once. Default: each call is a new command. */
  readonly idempotencyKey?: string;
  /**
   * Refuses the command with `version-conflict` unless the aggregate's log ends at this sequence. Default: no check.
   */
  readonly expectedVersion?: number;
}

/** A message that a subscriber gave up on, and that waits for an operator. */
export interface Incident {
  readonly id: string;
  readonly subscriber: string;
  readonly stream: string;
  readonly key: string;
  readonly event: Envelope;
  readonly error: Failure;
  readonly attempts: number;
}

/** What a test can do to an app and read from it. It is the same in a test app and in a simulation. */
export interface Driver extends Http {
  /**
   * Sends any command, open or not, and resolves to its result. A refusal is thrown as a `BatonError` with its `code`
   * and status 409.
   */
  send<S extends Schema, R extends Schema>(
    command: AnyCommand<string, S, R>,
    data: InputOf<S>,
    options?: RequestOptions,
  ): Promise<InputOf<R>>;
  /** Stores any event, open or not. */
  publish<S extends Schema>(
    event: AnyEvent<string, S>,
    data: InputOf<S>,
    options?: SendOptions & {
      /** An event that is published again with the same id is stored once. Default: each call is a new event. */
      readonly id?: string;
    },
  ): Promise<Receipt>;
  /** Reads every event of one log. */
  log(stream: string, key: string): Promise<Envelope[]>;
  /** Reads every event of one type, log by log, starting with the oldest log. */
  events<E extends AnyEvent>(type: E): Promise<Stored<E>[]>;
  /** Reads a view's value for a key, or `undefined` if it has none. */
  view<Value>(name: string, key: string): Promise<Value | undefined>;
  /** Lists the open incidents. */
  incidents(): Promise<Incident[]>;
  /**
   * Acts as a signed-in caller. Give the object that the `caller` option of `auth` would return. No issuer is asked.
   */
  as<C extends Caller>(caller: C): CallerDriver;
}

type SentCommand = Pick<OutboxMessage, 'type' | 'to'> & { readonly id: string };

/** What differs between a test app and a simulation. */
export interface DriverBackend extends Pick<Deployment, 'app'> {
  readonly http: Http;
  /** Runs what the API would run for one request. A simulation passes a copy of the app that it observes. */
  request<T>(work: (runtime: Runtime, app?: App) => Promise<T>): Promise<T>;
  replyTo(send: SentCommand): Promise<Reply>;
  /** Makes a token that `http` takes for this caller. */
  tokenFor(caller: Caller): Promise<string>;
  /** Runs the app after a caller has answered a task. A simulation has none, so that callers can race. */
  settle?(): Promise<void>;
  /** Makes an id for an event that has none. A caller that retries needs the id to avoid storing the event twice. */
  newId?(): string;
}

const SEND_OPTIONS = ['key', 'idempotencyKey', 'expectedVersion'];
const PUBLISH_OPTIONS = ['key', 'id', 'deliverAt', 'delaySeconds'];

export function driver({ app, http, request, replyTo, tokenFor, settle, newId }: DriverBackend): Driver {
  const types = messageTypesOf(app);

  function declared<T extends AnyEvent | AnyCommand>(kind: T['kind'], given: T): T {
    if (typeof given === 'string')
      throw new BatonError('unknown-type', `Give the declared ${kind}, and not its name`);
    const { type } = given;
    if ('data' in given) {
      const message = `Give the type and its data separately, as in (${type}, data), and not ${type}(data)`;
      throw new BatonError('unknown-type', message);
    }
    if (given.kind !== kind)
      throw new BatonError('unknown-type', `${type} is not ${kind === 'event' ? 'an event' : 'a command'}`);
    // A test may have its own instance of the contracts, so the name of a remote's event is tried too.
    const all = [...types.values()];
    const found =
      all.find(({ remote }) => remote?.declared === given) ??
      types.get(type) ??
      all.find(({ remote }) => remote?.type === type);
    if (found?.kind === kind) return found as T;
    throw new BatonError('unknown-type', `The app has no ${kind} ${type}`);
  }

  const log: Driver['log'] = (stream, key) =>
    request(async (runtime) => {
      const events: Envelope[] = [];
      await awaitLastCommit(runtime, { stream, key });
      for await (const { envelope } of eventsAfter(runtime, { stream, key }, 0)) {
        events.push(upcast(types.get(envelope.type), envelope));
      }
      return events;
    });

  return {
    ...http,
    log,
    async send(command, data, options) {
      const type = declared('command', command);
      checkedOptions(type.type, SEND_OPTIONS, options);
      const send = await request(async (runtime) => addressCommand(runtime, type, { ...options, data }));
      await request((runtime, own = app) => decideOrSend({ runtime, app: own }, type, send));
      return resultOf(await replyTo(send));
    },
    async publish(event, data, options) {
      const type = declared('event', event);
      checkedOptions(type.type, PUBLISH_OPTIONS, options);
      const input = { ...options, id: options?.id ?? newId?.(), data };
      const [receipt] = await request((runtime) => publish(runtime, [publicationOf(runtime, type, input)]));
      return required(receipt, 'the receipt of the event');
    },
    async events<E extends AnyEvent>(event: E) {
      const { stream, type } = declared('event', event);
      const found: Envelope[] = [];
      const keys = await request(async (runtime) => {
        const all: string[] = [];
        for await (const listed of logsAfter(runtime, stream)) all.push(listed.log.key);
        return all;
      });
      for (const key of keys) found.push(...(await log(stream, key)));
      const own = found.filter((envelope) => envelope.type === type);
      return own.map((envelope) => ({ ...envelope, type: event.type })) as Stored<E>[];
    },
    view: (name, key) => rowAt(http, `/views/${name}`, key),
    incidents: () => everyPage(http, '/incidents?status=open', 'incidents'),
    as(caller) {
      checkCaller(caller);
      if (!authOf(app))
        throw new BatonError('no-auth', 'Nobody can sign in, because the app declares no `auth`');
      const calls = callerDriver({
        http: httpWith(async (method, path, body, headers) =>
          http.call(method, path, body, { ...headers, authorization: `Bearer ${await tokenFor(caller)}` }),
        ),
        async replyTo(type, id) {
          const to = await request(async (runtime) => handlerOfRequest(runtime, id));
          return replyTo({ type, id, to: required(to, `the handler of ${type}`) });
        },
        settle,
      });
      return {
        ...calls,
        async send(command, data, options) {
          const type = declared('command', command);
          return calls.send(type, data, checkedOptions(type.type, ['idempotencyKey'], options));
        },
      };
    },
  };
}

/** Makes the error for a command that an idle app has not answered. The error says what the handler threw. */
export async function noReply(runtime: Runtime, { to, id, type }: SentCommand): Promise<BatonError> {
  const subscriber = required(subscriberOf(runtime.wiring, to), `the subscriber ${to}`);
  const { progress } = await loadCursor(runtime, subscriber, { subscriber: to, ...inboxLog(to, id) });
  const { incident, reason } = progress.deliveryState;
  const { error } = incident ? (await readIncident(runtime, incident)).value : progress.deliveryState;
  const retried = error && `failed with ${error.name}: ${error.message}. It runs again after \`advance\``;
  const limited = reason && `waits at a limit (${reason}). It runs after \`advance\``;
  const cause = error ? ` with ${error.name}: ${error.message}` : '';
  const why = incident
    ? `failed${cause}, and incident ${incident} is open`
    : (retried ?? limited ?? 'has not handled it');
  return new BatonError('no-reply', `${type} has no reply: ${to} ${why}.`, { status: 504 });
}
