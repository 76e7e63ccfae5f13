import { withDefaults } from './defaults.ts';
import type { LoggerOption, WithLog } from './log.ts';
import type { Envelope, MessageType, Stored } from './messages.ts';
import type { InputOf } from './schema.ts';
import type { None, Provided, Uses } from './services.ts';
import type { FunctionSettings, HandlerContext } from './subscriber.ts';

/** What a repair rule is given beside the event, its services and `log`. */
export interface RepairContext extends Pick<HandlerContext, 'signal' | 'now'> {
  /** The error with which the subscriber gave up on the event. */
  readonly error: {
    /** The name of the error's class. */
    readonly name: string;
    /** The error's message. */
    readonly message: string;
    /** The error's code, if it has one. */
    readonly code?: string;
  };
}

/**
 * A function that returns the corrected data of an event, or `undefined` if it does not apply to the event. After a
 * schema mismatch, the event's data does not fully match its type.
 */
export type RepairRule<On extends MessageType, U extends Uses> = (
  event: Stored<On>,
  context: RepairContext & WithLog<Provided<U>>,
) => InputOf<On['schema']> | undefined | Promise<InputOf<On['schema']> | undefined>;

/** The options of `repair`. */
export interface RepairOptions<On extends MessageType, U extends Uses> extends LoggerOption {
  /** The types of messages that the rules can correct. */
  readonly on: readonly On[];
  /** The services and secrets that it needs. Each is passed in under the name that it has here. Default: none. */
  readonly uses?: U;
  /**
   * The rules, by name. They are tried in this order until one changes the data, and its name is stored with the
   * correction.
   */
  readonly rules: Readonly<Record<string, RepairRule<NoInfer<On>, NoInfer<U>>>>;
  /** A sentence for the console and the generated documents. Default: none. */
  readonly description?: string;
  /** The settings of its Lambda function. Default: the default of each setting. */
  readonly lambda?: FunctionSettings;
}

/** Declared repair rules, as `repair` returns them. */
export interface Repair extends Pick<RepairOptions<never, None>, 'description' | 'lambda' | 'logger'> {
  readonly kind: 'repair';
  readonly on: readonly MessageType[];
  readonly uses: Uses;
  readonly rules: Readonly<Record<string, (event: Envelope, context: RepairContext) => unknown>>;
}

/**
 * Declares rules that correct the events which a subscriber gives up on. The file's name says which subscriber:
 * `payment.repair.ts` repairs for `payment.ts`.
 *
 * @example
 * ```ts
 * export default repair({
 *   on: [OrderPlaced],
 *   rules: {
 *     wholeCents: ({ data }) =>
 *       Number.isInteger(data.cents) ? undefined : { ...data, cents: Math.round(data.cents) },
 *   },
 * });
 * ```
 */
export function repair<const On extends MessageType, const U extends Uses = None>(
  options: RepairOptions<On, U>,
): Repair {
  return withDefaults({ kind: 'repair', uses: {} }, options) as unknown as Repair;
}
