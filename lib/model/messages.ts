import { BatonError } from './errors.ts';
import type { InputOf, OutputOf, Schema } from './schema.ts';

/** An event or a command as handlers and API callers see it. */
export interface Envelope<Type extends string = string, Data = unknown> {
  readonly id: string;
  readonly type: Type;
  readonly version: number;
  readonly stream: string;
  readonly key: string;
  /** The event's place in its log, from 1 and without gaps. Commands have none: it is 0. */
  readonly sequence: number;
  /** ISO 8601. Never goes back within a log. */
  readonly time: string;
  /** The subscriber that emitted it, or `api`. */
  readonly source: string;
  /** Shared by everything that follows from one outside request. */
  readonly correlationId: string;
  /** The id of the event or command that led to this one. */
  readonly causationId: string | null;
  readonly data: Data;
}

/** Text, or a whole number, which stands for its digits. */
export type Key = string | number;

export interface SendOptions {
  /** The log's key, for a type that declares none. Default: the key being handled. */
  readonly key?: Key;
  /** Deliver at this time and never before, up to a year ahead. */
  readonly deliverAt?: Date | string;
  /** Deliver this long from now. */
  readonly delaySeconds?: number;
}

export interface CommandOptions<OnRefusal extends string> extends SendOptions {
  /** Recorded if a business rule refuses the command. Without it, a refusal is an incident. */
  readonly onRefusal?: Outgoing<OnRefusal>;
  /** Refuse unless the aggregate's log ends at this sequence. */
  readonly expectedVersion?: number;
}

/** An event or a command that a handler returns. `Type` lists every type that it can bring about. */
export interface Outgoing<Type extends string = string> extends SendOptions {
  readonly kind: 'event' | 'command';
  readonly type: Type;
  readonly data: unknown;
  readonly onRefusal?: Outgoing<Type>;
  readonly expectedVersion?: number;
}

export interface Refusal<Code extends string = string> {
  readonly code: Code;
  readonly detail: string;
}

/** A handler's answer to a command. */
export type Answer<Command extends string = string> =
  | { readonly kind: 'reply'; readonly command: Command; readonly result: unknown }
  | { readonly kind: 'refusal'; readonly command: Command; readonly refusal: Refusal };

/** The name of a field of the data that holds a key, or a function of the data. */
export type KeyOf<Data> =
  { [Field in keyof Data]: Data[Field] extends Key ? Field : never }[keyof Data] | ((data: Data) => Key);

interface MessageOptions<S extends Schema> {
  readonly data: S;
  readonly key?: KeyOf<OutputOf<S>>;
  readonly description?: string;
  /** Other domains may use it. Default: false. */
  readonly shared?: boolean;
  /** Callers of the HTTP API may send it. Default: false. */
  readonly open?: boolean;
  /** Default: 1. */
  readonly version?: number;
  /** For each older version, the function that turns its data into the next version's. */
  readonly upcast?: Readonly<Record<number, (older: never) => unknown>>;
}

export interface EventOptions<S extends Schema> extends MessageOptions<S> {
  /** With the key, it names the log: `order/1042`. */
  readonly stream: string;
}

export interface CommandTypeOptions<S extends Schema, R extends Schema, Code extends string>
  extends MessageOptions<S> {
  readonly result?: R;
  /** The codes with which business rules may refuse it. */
  readonly refusals?: readonly Code[];
}

interface MessageTypeBase<Type extends string, S extends Schema> {
  readonly type: Type;
  readonly domain: string;
  readonly schema: S;
  readonly keyOf?: (data: never) => Key;
  readonly description?: string;
  readonly shared: boolean;
  readonly open: boolean;
  readonly version: number;
  readonly upcast: Readonly<Record<number, (older: never) => unknown>>;
  /** As they were declared, for the wiring check. */
  readonly options: object;
}

export interface AnyEvent<Type extends string = string, S extends Schema = Schema>
  extends MessageTypeBase<Type, S> {
  readonly kind: 'event';
  readonly stream: string;
}

export interface AnyCommand<
  Type extends string = string,
  S extends Schema = Schema,
  R extends Schema = Schema,
> extends MessageTypeBase<Type, S> {
  readonly kind: 'command';
  readonly result?: R;
  readonly refusals: readonly string[];
}

export type MessageType = AnyEvent | AnyCommand;

/** A kind of fact. Call it to make one. */
export interface EventType<Type extends string, S extends Schema> extends AnyEvent<Type, S> {
  (data: InputOf<S>, options?: SendOptions): Outgoing<Type>;
}

/** A kind of request, with exactly one handler. Call it to make one. */
export interface CommandType<Type extends string, S extends Schema, R extends Schema, Code extends string>
  extends AnyCommand<Type, S, R> {
  <OnRefusal extends string = never>(
    data: InputOf<S>,
    options?: CommandOptions<OnRefusal>,
  ): Outgoing<Type | NoInfer<OnRefusal>>;
  readonly refusals: readonly Code[];
  reply(result: InputOf<R>): Answer<Type>;
  refuse(code: Code, detail: string): Answer<Type>;
}

/** The envelopes of the given types, as a union that `type` tells apart. */
export type Received<T extends MessageType> = T extends MessageType
  ? Envelope<T['type'], OutputOf<T['schema']>>
  : never;

type Returned<On extends MessageType, Emits extends MessageType> =
  Outgoing<Emits['type']> | Answer<Extract<On, AnyCommand>['type']> | undefined;

/** What a handler may return: nothing, or one or more declared events, commands and answers. */
export type Outcome<On extends MessageType = MessageType, Emits extends MessageType = MessageType> =
  | Returned<On, Emits>
  | readonly Returned<On, Emits>[]
  // biome-ignore lint/suspicious/noConfusingVoidType: a handler needs no return statement
  | void;

function base<Type extends string, S extends Schema>(
  domain: string,
  type: Type,
  options: MessageOptions<S>,
): MessageTypeBase<Type, S> {
  const { data, key, description, shared = false, open = false, version = 1, upcast = {} } = options;
  const keyOf =
    typeof key === 'string'
      ? (value: Record<string, string>) => value[key]
      : (key as undefined | (() => string));
  return {
    domain,
    type,
    schema: data,
    keyOf: keyOf as () => string,
    description,
    shared,
    open,
    version,
    upcast,
    options,
  };
}

const EVENT_OPTIONS = ['key', 'deliverAt', 'delaySeconds', 'id'];
const COMMAND_OPTIONS = [...EVENT_OPTIONS, 'onRefusal', 'expectedVersion'];

/** A misspelt `delaySeconds` would deliver at once. */
function checked<T extends object>(type: string, known: readonly string[], send?: T): T | undefined {
  for (const name in send) {
    if (known.includes(name) || send[name] === undefined) continue;
    const message = `${type}: \`${name}\` is unknown. The options are ${known.join(', ')}.`;
    throw new BatonError('unknown-option', message, { status: 500 });
  }
  return send;
}

export function eventType<Type extends string, S extends Schema>(
  domain: string,
  type: Type,
  options: EventOptions<S>,
): EventType<Type, S> {
  const make = (data: unknown, send?: SendOptions): Outgoing<Type> => ({
    ...checked(type, EVENT_OPTIONS, send),
    kind: 'event',
    type,
    data,
  });
  return Object.assign(make, base(domain, type, options), { kind: 'event' as const, stream: options.stream });
}

export function commandType<Type extends string, S extends Schema, R extends Schema, Code extends string>(
  domain: string,
  type: Type,
  options: CommandTypeOptions<S, R, Code>,
): CommandType<Type, S, R, Code> {
  const make = <OnRefusal extends string>(
    data: unknown,
    send?: CommandOptions<OnRefusal>,
  ): Outgoing<Type | OnRefusal> => ({ ...checked(type, COMMAND_OPTIONS, send), kind: 'command', type, data });
  return Object.assign(make, base(domain, type, options), {
    kind: 'command' as const,
    result: options.result,
    refusals: options.refusals ?? [],
    reply: (result: unknown): Answer<Type> => ({ kind: 'reply', command: type, result }),
    refuse: (code: Code, detail: string): Answer<Type> => ({
      kind: 'refusal',
      command: type,
      refusal: { code, detail },
    }),
  });
}
