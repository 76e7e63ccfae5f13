import type { Envelope } from './messages.ts';
import type { Middleware } from './middleware.ts';
import type { RetryPolicy } from './retry.ts';
import type { ExtraGrant } from './services.ts';

/** Settings of a subscriber's Lambda function. The embedded target uses the timeout alone. */
export interface FunctionSettings {
  /** Default: 512. */
  readonly memoryMb?: number;
  /** How long the handler may take for one event. Default: 30. */
  readonly timeoutSeconds?: number;
  /** The most invocations at once, from 2 to 1,000. Default: no limit. */
  readonly concurrency?: number;
  readonly environment?: Readonly<Record<string, string>>;
  /** Run in the VPC that the stage was given. */
  readonly vpc?: boolean;
  /** Packages that are shipped as they are installed, not bundled: those with native code or data files. */
  readonly unbundled?: readonly string[];
  readonly grants?: readonly ExtraGrant[];
  /** Middy middleware, which runs around each invocation on AWS. */
  readonly middleware?: readonly Middleware[];
}

/** What everything that consumes events or commands can declare. */
export interface SubscriberOptions<Message = Envelope> {
  readonly description?: string;
  /** A policy, or a function that picks one for each event. Default: `exponential()`. */
  readonly retry?: RetryPolicy | ((message: Message) => RetryPolicy);
  /** After moving or renaming the file: the id that it was first deployed with, such as `orders.payment`. */
  readonly formerly?: string;
  readonly lambda?: FunctionSettings;
}

/** Something that a handler can read: an aggregate, a view or a query. `Reader` is what the handler is given. */
export interface Readable<Reader = unknown> {
  readonly kind: string;
  /** Carries the type only. */
  readonly reader?: Reader;
}

export type Reads = Readonly<Record<string, Readable>>;

export type Readers<R extends Reads> = { readonly [Name in keyof R]: NonNullable<R[Name]['reader']> };

export interface HandlerContext {
  /** The same on every run for this event and subscriber, until a correction. Pass it to outside calls. */
  readonly idempotencyKey: string;
  /** Aborted shortly before the handler's time is up. */
  readonly signal: AbortSignal;
  /** From 1. */
  readonly attempt: number;
  /** The app's clock, which tests control. */
  now(): Date;
}
