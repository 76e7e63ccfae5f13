import type { LoggerOption, WithLog } from './log.ts';
import type { Envelope, MessageType } from './messages.ts';
import type { InputOf } from './schema.ts';
import type { None, Provided, Uses } from './services.ts';
import type { FunctionSettings, HandlerContext } from './subscriber.ts';

export interface RepairContext extends Pick<HandlerContext, 'signal' | 'now'> {
  /** Why the subscriber gave the event up. */
  readonly error: { readonly name: string; readonly message: string; readonly code?: string };
}

/** After a schema mismatch, the data is not all that its type says. */
type Failed<On extends MessageType> = On extends MessageType
  ? Envelope<On['type'], InputOf<On['schema']>>
  : never;

/** Returns the corrected data, or nothing if it does not apply. */
export type RepairRule<On extends MessageType, U extends Uses> = (
  event: Failed<On>,
  context: RepairContext & WithLog<Provided<U>>,
) => InputOf<On['schema']> | undefined | Promise<InputOf<On['schema']> | undefined>;

export interface RepairOptions<On extends MessageType, U extends Uses> extends LoggerOption {
  readonly on: readonly On[];
  readonly uses?: U;
  /** Tried in this order, until one changes the data. Its name is kept with the correction. */
  readonly rules: Readonly<Record<string, RepairRule<NoInfer<On>, NoInfer<U>>>>;
  readonly description?: string;
  readonly lambda?: FunctionSettings;
}

export interface Repair extends Pick<RepairOptions<never, None>, 'description' | 'lambda' | 'logger'> {
  readonly kind: 'repair';
  readonly on: readonly MessageType[];
  readonly uses: Uses;
  readonly rules: Readonly<Record<string, (event: Envelope, context: RepairContext) => unknown>>;
}

/** The repair delegate of the subscriber beside it: `placement.repair.ts` repairs what `placement.ts` gives up on. */
export function repair<const On extends MessageType, const U extends Uses = None>(
  options: RepairOptions<On, U>,
): Repair {
  return { kind: 'repair', uses: {}, ...options } as unknown as Repair;
}
