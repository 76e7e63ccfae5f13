import type { Envelope } from './messages.ts';

/**
 * The name of a field of the data, or a function of the message. Each of its values, such as each tenant, gets a
 * separate limit.
 */
export type LimitKey<Message = Envelope> =
  | (Message extends { readonly data: infer Data }
      ? unknown extends Data
        ? string
        : keyof Data & string
      : never)
  | ((message: Message) => string | number);

/** Limits how often handlers start. It is given as `throttle`, to a processor or to a service. */
export interface Throttle<Message = Envelope> {
  /** The most starts in any window, from 1 to 1,000,000. */
  readonly runs: number;
  /** The length of the window, from 1 second to 31 days. */
  readonly seconds: number;
  /** Gives each value of this field or function a limit of its own. Default: one limit for all. */
  readonly by?: LimitKey<Message>;
}

/** Limits how many of a processor's handlers run at once. It is given as `concurrency`. */
export interface Concurrency<Message = Envelope> {
  /** The most handlers that run at once, from 1 to 1,000. */
  readonly limit: number;
  /** Gives each value of this field or function a limit of its own. Default: one limit for all. */
  readonly by?: LimitKey<Message>;
}
