// Compile-time checks of what a handler returns. A declaration function takes the check as the type of its `this`,
// which is `unknown` when all is well and otherwise a sentence. The compiler then prints that sentence in one line,
// where a mismatch of the handler's own type would print every schema involved.
//
// Each condition compares function or object types, never bare type parameters, so that the compiler can also
// decide it inside a user's generic function.

import type { Answer, AnyCommand, MessageType, Outcome, Outgoing } from './messages.ts';
import type { InputOf } from './schema.ts';

/** What a handler that may be asynchronous returns. */
export type Handled<On extends MessageType, Emits extends MessageType> =
  Outcome<On, Emits> | Promise<Outcome<On, Emits>>;

/**
 * Checks that a handler's `Result` is `Allowed`, and that it replies to each command whose `result` needs a reply.
 * It is `unknown` if so, and otherwise the sentence that the compiler shows.
 */
export type HandlerCheck<
  Result,
  On extends MessageType,
  Emits extends MessageType,
  Allowed = Handled<On, Emits>,
  List extends string = 'emits',
> = (() => Result) extends () => Allowed
  ? ReplyCheck<Awaited<Result>, On> | UnknownMessages<On>
  : WrongOutcome<PartsOf<Awaited<Result>>, On, Emits, List>;

/** Is `unknown`, which passes the check, where `On` is a type parameter or stands for any message. */
export type UnknownMessages<On extends MessageType> = { any: unknown; declared: never }[On extends unknown
  ? string extends On['type']
    ? 'any'
    : 'declared'
  : never];

/** The single events, commands and answers in what a handler returns. */
export type PartsOf<Result> = Result extends readonly (infer Part)[]
  ? Part
  : Result extends { readonly kind?: never; readonly command: infer Command }
    ? Command | (Result extends { readonly send: readonly (infer Part)[] } ? Part : never)
    : Result extends { readonly send: readonly (infer Part)[] }
      ? Part
      : Result;

/** The sentence that says what is wrong with the parts that a handler returns. */
export type WrongOutcome<Parts, On extends MessageType, Emits extends MessageType, List extends string> = [
  Exclude<Parts extends Outgoing<infer Type> ? Type : never, Emits['type']>,
  Exclude<Parts extends Answer<infer Command> ? Command : never, On['type']>,
] extends [infer Unlisted extends string, infer Foreign extends string]
  ? [Unlisted | Foreign] extends [never]
    ? 'The handler returns a value of the wrong shape. See the comment on its option.'
    :
        | `The handler returns ${Unlisted}, which is missing from \`${List}\`.`
        | `The handler answers ${Foreign}, which is missing from \`on\`.`
  : never;

/** The names of the commands whose `result` schema does not accept `undefined`. */
export type NeedingReply<On> = On extends AnyCommand
  ? undefined extends InputOf<NonNullable<On['result']>>
    ? never
    : On['type']
  : never;

/** Those of a handler's possible results that hold neither a reply nor a refusal. */
export type Unanswered<Result> = Result extends unknown
  ? [Extract<PartsOf<Result>, Answer>] extends [never]
    ? [Result]
    : never
  : never;

/**
 * The names of the commands that a handler can leave without a reply. If every command needs one, each path through
 * the handler must answer. Otherwise the compiler cannot tell which path is for which command, so it is enough that
 * some path replies to each command that needs it. A handler that is annotated with `Outcome` is not checked.
 */
export type MissingReplies<Result, On extends MessageType> = [Unanswered<Result>] extends [never]
  ? never
  : [NeedingReply<On>] extends [never]
    ? never
    : Outcome<On, never> extends Result
      ? never
      : [On['type']] extends [NeedingReply<On>]
        ? On['type']
        : Exclude<NeedingReply<On>, Extract<PartsOf<Result>, Answer & { readonly kind: 'reply' }>['command']>;

/** Is `unknown` if no reply is missing, and otherwise the sentence that the compiler shows. */
export type ReplyCheck<Result, On extends MessageType> = (() => MissingReplies<
  Result,
  On
>) extends () => never
  ? unknown
  : `The handler can return without a reply to ${MissingReplies<Result, On>}, which declares a \`result\`.`;

/** Is `T`, but is never inferred from the type that a result is assigned to. Unlike `NoInfer`, it leaves a plain union. */
export type AsDeclared<T> = [T][T extends unknown ? 0 : never];
