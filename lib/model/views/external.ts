import type { LoggerOption, WithLog } from '../log.ts';
import type { AnyEvent, Envelope, Received } from '../messages.ts';
import type { None, Provided, Uses } from '../services.ts';
import type { SubscriberOptions } from '../subscriber.ts';

export interface GenerationContext {
  /** From 1, and higher with each rebuild. Keep the rows and positions of each generation apart. */
  readonly generation: number;
  /** Aborted shortly before the time is up. */
  readonly signal: AbortSignal;
}

export interface ExternalProjectionOptions<On extends AnyEvent, U extends Uses>
  extends SubscriberOptions<Received<On>>,
    LoggerOption {
  readonly name: string;
  readonly on: readonly On[];
  readonly uses?: U;
  /**
   * Gets events of one log, in order. After a crash some come again, so store the last `sequence` for the
   * generation, stream and key in the same transaction as the rows, and skip what is not beyond it.
   */
  write(events: readonly Received<On>[], context: GenerationContext & WithLog<Provided<U>>): Promise<void>;
  /** The generation has caught up: point readers at it. May run more than once. */
  activate?(context: GenerationContext & WithLog<Provided<U>>): Promise<void>;
  /** The generation was replaced and gets no more events: delete it. May run more than once. */
  drop?(context: GenerationContext & WithLog<Provided<U>>): Promise<void>;
}

export interface ExternalProjection extends SubscriberOptions, LoggerOption {
  readonly kind: 'external-projection';
  readonly name: string;
  readonly on: readonly AnyEvent[];
  readonly uses: Uses;
  write(events: readonly Envelope[], context: GenerationContext): Promise<void>;
  activate?(context: GenerationContext): Promise<void>;
  drop?(context: GenerationContext): Promise<void>;
}

/** Keeps a view in a database of your own. It starts from the first event, and can be rebuilt. */
export function externalProjection<const On extends AnyEvent, const U extends Uses = None>(
  options: ExternalProjectionOptions<On, U>,
): ExternalProjection {
  return { kind: 'external-projection', uses: {}, ...options } as ExternalProjection;
}
