// The options of a domain's `event` and `command`, and the functions behind those two methods.

import type { Caller } from './auth.ts';
import { copyOfPlain } from './copy-of-plain.ts';
import type { Keep } from './keep.ts';
import { checkedOptions } from './known-options.ts';
import type {
  Answer,
  CommandOptions,
  CommandType,
  EventType,
  Key,
  MessageTypeBase,
  Outgoing,
  OutgoingCommand,
  SendOptions,
} from './messages.ts';
import type { AnyPersonal, PersonalCommand, PersonalEvent } from './personal.ts';
import type { InputOf, OutputOf, Schema } from './schema.ts';
import type { UpcastChain, Upcasters } from './upcast.ts';

/** The name of the field of the data that holds the key, or a function that computes the key from the data. */
export type KeyOf<Data> =
  { [Field in keyof Data]: Data[Field] extends Key ? Field : never }[keyof Data] | ((data: Data) => Key);

/** The options that types of events and types of commands have in common. */
export interface MessageOptions<S extends Schema, Chain extends Upcasters = Upcasters> {
  /** The schema of its data. */
  readonly data: S;
  /**
   * The field of the data that holds the key of its log, or a function that computes the key from the data. Default:
   * the sender gives the key, or it is that of the message being handled.
   */
  readonly key?: KeyOf<OutputOf<S>>;
  /** A sentence for the console and the generated documents. Default: none. */
  readonly description?: string;
  /** Lets other domains use this type. Default: false. */
  readonly shared?: boolean;
  /** Lets callers of the HTTP API send this type. Default: false. */
  readonly open?: boolean;
  /** The version of the schema. Raise it when stored data would no longer fit, and add an upcaster. Default: 1. */
  readonly version?: number;
  /** For each older version, the function that turns its data into the data of the next version. Default: none. */
  readonly upcast?: Chain & NoInfer<UpcastChain<Chain, InputOf<S>>>;
}

/** The options of a domain's `event`. */
export interface EventOptions<S extends Schema, Chain extends Upcasters = Upcasters>
  extends MessageOptions<S, Chain> {
  /** The stream in which these events are stored. A stream and a key name one log, such as `order/1042`. */
  readonly stream: string;
  /** Says whose data it holds, and how to erase it. Default: an erasure leaves it alone. */
  readonly personal?: PersonalEvent<InputOf<S>, OutputOf<S>>;
}

/** The options of a domain's `command`. */
export interface CommandTypeOptions<
  S extends Schema,
  R extends Schema,
  Code extends string,
  Chain extends Upcasters = Upcasters,
> extends MessageOptions<S, Chain> {
  /**
   * The schema of the reply. The handler must reply, unless the schema accepts `undefined`. Default: no reply is
   * needed.
   */
  readonly result?: R;
  /** The codes with which business rules may refuse the command. Default: none. */
  readonly refusals?: readonly Code[];
  /**
   * Says whether a signed-in caller may send the command with this data, through `/me`. A rule that depends on state
   * belongs in the handler, which gets `caller` too. Default: no caller may.
   */
  allow?(caller: Caller, data: OutputOf<S>): boolean;
  /** Says whose data it holds, and how to erase it. Default: an erasure leaves it and its reply alone. */
  readonly personal?: PersonalCommand<InputOf<S>, OutputOf<S>, InputOf<R>>;
  /** How long an answered command from a caller or a route is kept, together with its reply. Default: for good. */
  readonly keep?: Keep;
}

function commonFields<Type extends string, S extends Schema>(
  domain: string,
  type: Type,
  options: MessageOptions<S> & { readonly personal?: AnyPersonal },
): MessageTypeBase<Type, S> {
  const { data, key, description, shared = false, open = false, version = 1, upcast = {} } = options;
  return {
    domain,
    type,
    schema: data,
    keyOf: (typeof key === 'string' ? (fields: Record<string, Key>) => fields[key] : key) as () => Key,
    description,
    shared,
    open,
    version,
    upcast,
    personal: options.personal,
    options,
  };
}

const EVENT_OPTIONS = ['key', 'deliverAt', 'delaySeconds', 'id'];
const COMMAND_OPTIONS = [...EVENT_OPTIONS, 'onRefusal', 'expectedVersion'];

export function eventType<Type extends string, S extends Schema>(
  domain: string,
  type: Type,
  options: EventOptions<S>,
): EventType<Type, S> {
  const make = (data: unknown, send?: SendOptions): Outgoing<Type> => ({
    ...checkedOptions(type, EVENT_OPTIONS, send),
    kind: 'event',
    type,
    data: copyOfPlain(data),
  });
  return Object.assign(make, commonFields(domain, type, options), {
    kind: 'event' as const,
    stream: options.stream,
  });
}

export function commandType<Type extends string, S extends Schema, R extends Schema, Code extends string>(
  domain: string,
  type: Type,
  options: CommandTypeOptions<S, R, Code>,
): CommandType<Type, S, R, Code> {
  const make = <OnRefusal extends string>(
    data: unknown,
    send?: CommandOptions<OnRefusal>,
  ): OutgoingCommand<Type, OnRefusal> => ({
    ...checkedOptions(type, COMMAND_OPTIONS, send),
    kind: 'command',
    type,
    data: copyOfPlain(data),
  });
  return Object.assign(make, commonFields(domain, type, options), {
    kind: 'command' as const,
    result: options.result,
    refusals: options.refusals ?? [],
    allow: options.allow,
    keep: options.keep,
    reply: (result: unknown): Answer<Type, 'reply'> => ({ kind: 'reply', command: type, result }),
    refuse: (code: Code, detail: string = code): Answer<Type, 'refusal'> => ({
      kind: 'refusal',
      command: type,
      refusal: { code, detail },
    }),
  });
}
