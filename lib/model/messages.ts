import type { Caller } from './auth.ts';
import type { Keep } from './keep.ts';
import type { AnyPersonal } from './personal.ts';
import type { InputOf, OutputOf, Schema } from './schema.ts';

/** An event or a command, as handlers and callers of the API see it. */
export interface Envelope<Type extends string = string, Data = unknown> {
  /** The unique id of this message. */
  readonly id: string;
  /** The name that its type was declared with, such as `OrderPlaced`. */
  readonly type: Type;
  /** The version of its data's schema. */
  readonly version: number;
  /** The stream of its log, such as `order`. */
  readonly stream: string;
  /** The key of its log, such as an order's id. */
  readonly key: string;
  /** The event's position in its log, counted from 1 without gaps. For a command it is 0. */
  readonly sequence: number;
  /** When it was stored, in ISO 8601. Within one of the app's own logs, the time never goes back. */
  readonly time: string;
  /** The id of the subscriber that emitted it, or `api` if it came from outside. */
  readonly source: string;
  /** An id that is shared by all messages that follow from one outside request. */
  readonly correlationId: string;
  /** The id of the event or command that led to this one, or null if there is none. */
  readonly causationId: string | null;
  /** The content of the message. */
  readonly data: Data;
  /** Who sent this command through `/me`. It is absent if a service or a handler sent it, and on every event. */
  readonly caller?: Caller;
  /** True if a person has been erased from its data. It is absent otherwise. */
  readonly erased?: true;
}

/** Identifies one log of a stream. It is text, or a whole number that is treated as its digits. */
export type Key = string | number;

/** The options of a single event or command, given after its data. */
export interface SendOptions {
  /** The key of the log, for a type that declares no `key`. Default: the key of the message being handled. */
  readonly key?: Key;
  /** Delivers the message at this time, which can be up to a year ahead, and never before. Default: at once. */
  readonly deliverAt?: Date | string;
  /** Delivers the message after this many seconds. Default: at once. */
  readonly delaySeconds?: number;
}

/** The options of a single command, given after its data. */
export interface CommandOptions<OnRefusal extends string> extends SendOptions {
  /** A message to emit if a business rule refuses the command. Default: a refusal becomes an incident. */
  readonly onRefusal?: Outgoing<OnRefusal>;
  /**
   * Refuses the command with `version-conflict` unless the aggregate's log ends at this sequence. Default: no check.
   */
  readonly expectedVersion?: number;
}

/** An event or a command for a handler to return. `Type` names its own type and that of its `onRefusal`. */
export interface Outgoing<Type extends string = string> extends SendOptions {
  readonly kind: 'event' | 'command';
  readonly type: Type;
  readonly data: unknown;
  readonly onRefusal?: Outgoing<Type>;
  readonly expectedVersion?: number;
}

/** A command for a handler to return, with its own type kept apart from that of its `onRefusal`. */
export interface OutgoingCommand<Type extends string, OnRefusal extends string>
  extends Outgoing<Type | OnRefusal> {
  readonly type: Type;
}

/** The reason why a business rule refused a command. */
export interface Refusal<Code extends string = string> {
  /** One of the command's `refusals`, for programs to test. */
  readonly code: Code;
  /** An explanation for people. */
  readonly detail: string;
}

/** A handler's reply to a command, or its refusal of the command. */
export type Answer<Command extends string = string, Kind = 'reply' | 'refusal'> = Kind extends 'reply'
  ? { readonly kind: 'reply'; readonly command: Command; readonly result: unknown }
  : { readonly kind: 'refusal'; readonly command: Command; readonly refusal: Refusal };

/** What declared types of events and of commands have in common. */
export interface MessageTypeBase<Type extends string, S extends Schema> {
  readonly type: Type;
  readonly domain: string;
  readonly schema: S;
  keyOf?(data: unknown): Key;
  readonly description?: string;
  readonly shared: boolean;
  readonly open: boolean;
  readonly version: number;
  readonly upcast: Readonly<Record<number, (older: never) => unknown>>;
  readonly personal?: AnyPersonal;
  /** In an app that reads the event from another: that app, and the event with the names that it was declared with. */
  readonly remote?: {
    readonly app: string;
    readonly type: string;
    readonly stream: string;
    readonly declared: AnyEvent;
    /** The option of the `remote` that lists it. */
    readonly sameSubjects?: boolean;
  };
  /** The options as they were declared, which are checked when the app starts. */
  readonly options: object;
}

/** Any declared type of event. */
export interface AnyEvent<Type extends string = string, S extends Schema = Schema>
  extends MessageTypeBase<Type, S> {
  readonly kind: 'event';
  readonly stream: string;
}

/** Any declared type of command. */
export interface AnyCommand<
  Type extends string = string,
  S extends Schema = Schema,
  R extends Schema = Schema,
> extends MessageTypeBase<Type, S> {
  readonly kind: 'command';
  readonly result?: R;
  readonly refusals: readonly string[];
  allow?(caller: Caller, data: unknown): boolean;
  readonly keep?: Keep;
}

/** Any declared type of event or command. */
export type MessageType = AnyEvent | AnyCommand;

/** A declared type of event. Call it with data to make an event that a handler can return. */
export interface EventType<Type extends string, S extends Schema> extends AnyEvent<Type, S> {
  (data: InputOf<S>, options?: SendOptions): Outgoing<Type>;
}

/** A declared type of command. Call it with data to make a command that a handler can return. */
export interface CommandType<Type extends string, S extends Schema, R extends Schema, Code extends string>
  extends AnyCommand<Type, S, R> {
  <OnRefusal extends string = never>(
    data: InputOf<S>,
    options?: CommandOptions<OnRefusal>,
  ): OutgoingCommand<Type, NoInfer<OnRefusal>>;
  readonly refusals: readonly Code[];
  /** Makes the reply that the command's handler returns when it has carried the command out. */
  reply(result: InputOf<R>): Answer<Type, 'reply'>;
  /**
   * Makes the refusal that the command's handler returns when a business rule forbids the command. `detail` is the
   * text for a person to read, and is the code if you give none.
   */
  refuse(code: Code, detail?: string): Answer<Type, 'refusal'>;
}

/** The envelopes of the given types. Test `type` to narrow the union to one of them. */
export type Received<T extends MessageType> = T extends MessageType
  ? Envelope<T['type'], OutputOf<T['schema']>>
  : never;

/** The envelopes of the given types as they are stored, without their schemas' defaults and transforms. */
export type Stored<T extends MessageType> = T extends MessageType
  ? Envelope<T['type'], InputOf<T['schema']>>
  : never;

/** One event, command or answer that a handler returns. */
export type Returned<On extends MessageType, Emits extends MessageType> =
  Outgoing<Emits['type']> | Answer<Extract<On, AnyCommand>['type']> | undefined | null;

/** What a handler may return: nothing, or one or more of its declared events, commands and answers. */
export type Outcome<On extends MessageType = MessageType, Emits extends MessageType = MessageType> =
  | Returned<On, Emits>
  | readonly Returned<On, Emits>[]
  // biome-ignore lint/suspicious/noConfusingVoidType: a handler needs no return statement
  | void;
