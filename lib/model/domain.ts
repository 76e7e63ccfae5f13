import { type CommandTypeOptions, commandType, type EventOptions, eventType } from './declare-message.ts';
import type { CommandType, EventType } from './messages.ts';
import type { Schema } from './schema.ts';
import type { Upcasters } from './upcast.ts';

/** A part of the app with its own stack and bus. Its files are in the folder of the same name. */
export interface Domain {
  /** The name of the domain and of its folder. */
  readonly name: string;
  /**
   * Declares a type of event, which is a fact that has happened.
   *
   * @example
   * ```ts
   * export const OrderCancelled = orders.event('OrderCancelled', {
   *   stream: 'order',
   *   key: 'orderId',
   *   data: z.object({ orderId: z.string(), reason: z.string() }),
   *   version: 2,
   *   upcast: { 1: (old: { orderId: string }) => ({ ...old, reason: 'unknown' }) },
   * });
   * ```
   */
  event<const Type extends string, S extends Schema, Chain extends Upcasters = Upcasters>(
    type: Type,
    options: EventOptions<S, Chain>,
  ): EventType<Type, S>;
  /**
   * Declares a type of command, which is a request that exactly one handler carries out or refuses.
   *
   * @example
   * ```ts
   * export const CancelOrder = orders.command('CancelOrder', {
   *   key: 'orderId',
   *   data: z.object({ orderId: z.string() }),
   *   result: z.object({ refundCents: z.int() }),
   *   refusals: ['already-shipped'],
   *   open: true,
   * });
   * ```
   */
  command<
    const Type extends string,
    S extends Schema,
    R extends Schema = Schema,
    const Code extends string = never,
    Chain extends Upcasters = Upcasters,
  >(type: Type, options: CommandTypeOptions<S, R, Code, Chain>): CommandType<Type, S, R, Code>;
}

/**
 * Names a domain, so that its events and commands can be declared. The name must be that of its folder.
 *
 * @example
 * ```ts
 * export const billing = domain('billing');
 * ```
 */
export function domain(name: string): Domain {
  return {
    name,
    event: (type, options) => eventType(name, type, options),
    command: (type, options) => commandType(name, type, options),
  };
}
