import type { RunStatus } from '../../features/workflows/runs/status.ts';
import type { Aggregate } from '../../model/aggregate.ts';
import type { Caller } from '../../model/auth.ts';
import { BatonError } from '../../model/errors.ts';
import { checkedOptions } from '../../model/known-options.ts';
import type { AnyCommand, AnyEvent, MessageType, Outgoing } from '../../model/messages.ts';
import type { Processor } from '../../model/processor.ts';
import type { InputOf, Schema } from '../../model/schema.ts';
import type { Projection } from '../../model/views/index.ts';
import type { MessageUse } from '../../model/workflows/steps.ts';
import type { Workflow } from '../../model/workflows/workflow.ts';
import { checkCaller } from '../as-caller.ts';
import { runAggregate, runProcessor, runProjection } from './handlers.ts';
import type { SpecOptions } from './harness.ts';
import type { Verdict } from './verdict.ts';
import { type RunInput, runWorkflow, type WorkflowSpecOptions } from './workflow.ts';

/** A test of one definition, with what has happened to it so far. It never changes, so tests may share one. */
export interface Spec<State, Input = Outgoing> {
  /** Returns a spec in which these things have also happened. */
  given(...history: readonly Input[]): Spec<State, Input>;
  /** Returns a spec in which this caller sends the signal or the answer of `when`, so that `allow` applies. */
  as<C extends Caller>(caller: C): Spec<State, Input>;
  /** Runs the definition on the history and then on this input. */
  when(input: Input): Verdict<State>;
}

/**
 * A test of one aggregate, processor or projection, which accepts only that definition's messages. It never changes, so
 * tests may share one.
 */
export interface HandlerSpec<
  State,
  On extends MessageType,
  Given extends MessageType,
  Emits extends MessageType,
  OwnCode extends string = never,
> {
  /** Returns a spec in which these messages have also happened. An aggregate is given its events. */
  given(...history: readonly MessageOf<Given['type']>[]): HandlerSpec<State, On, Given, Emits, OwnCode>;
  /**
   * Returns a spec in which this caller sends the command of `when`. If `allow` says no, the refusal is `not-allowed`.
   * A projection's state has only the rows that the caller may see.
   */
  as<C extends Caller>(caller: C): HandlerSpec<State, On, Given, Emits, OwnCode | 'not-allowed'>;
  /** Runs the definition on the history and then on this message. */
  when<Type extends On['type']>(
    input: MessageOf<Type>,
  ): Verdict<State, Emits['type'], ReplyTo<On, Type>, RefusalCodeOf<On, Type> | OwnCode>;
}

/** A test of one workflow, which accepts only that workflow's messages. It never changes, so tests may share one. */
export interface WorkflowSpec<On extends string, Emits extends string, Code extends string = never> {
  /** Returns a spec in which these things have also happened. The first is the event that starts the run. */
  given(...history: readonly RunInput<On>[]): WorkflowSpec<On, Emits, Code>;
  /**
   * Returns a spec in which this caller sends the signal or the answer of `when`. If `allow` says no, the refusal is
   * `not-allowed`.
   */
  as<C extends Caller>(caller: C): WorkflowSpec<On, Emits, 'not-allowed'>;
  /** Runs the workflow on the history and then on this input. */
  when(input: RunInput<On>): Verdict<RunStatus, Emits, unknown, Code>;
}

/** The messages that a workflow takes, or those that it sends. */
export type MessagesIn<Uses, Role extends 'takes' | 'sends'> =
  Uses extends Readonly<Record<Role, infer M extends MessageType>> ? M : never;

/** An event or a command of one of these types. */
export type MessageOf<Type extends string> = Outgoing & { readonly type: Type };

/** The reply to the command named `Type`. A reply of `undefined` is stored as null. */
export type ReplyTo<On, Type> =
  On extends AnyCommand<string, Schema, infer R>
    ? Type extends On['type']
      ? InputOf<R> | (undefined extends InputOf<R> ? null : never)
      : never
    : never;

/** The codes with which the command named `Type` can be refused. */
export type RefusalCodeOf<On, Type> = On extends AnyCommand
  ? Type extends On['type']
    ? On['refusals'][number]
    : never
  : never;

/**
 * Tests one aggregate in the style of given, when and then. Messages are validated as they are in production.
 *
 * @example
 * ```ts
 * await spec(order)
 *   .given(OrderPlaced({ orderId: 'A1', cents: 500 }))
 *   .when(PlaceOrder({ orderId: 'A1', cents: 500 }))
 *   .thenRefuses('already-placed');
 * ```
 */
export function spec<State, On extends AnyCommand, Events extends AnyEvent, Sends extends MessageType>(
  aggregate: Aggregate<State, On, Events, Sends>,
  options?: SpecOptions,
): HandlerSpec<State, On, Events, Events | Sends, 'version-conflict'>;
/** Tests one processor. It is given the messages that it handled earlier. */
export function spec<On extends MessageType, Emits extends MessageType>(
  processor: Processor<On, Emits>,
  options?: SpecOptions,
): HandlerSpec<undefined, On, On, Emits>;
/** Tests one projection. The state is its rows, by key. */
export function spec<Value, On extends AnyEvent>(
  projection: Projection<Value, On>,
  options?: SpecOptions,
): HandlerSpec<Record<string, Value>, On, On, never>;
/** Tests one workflow. The state is the status of its run. */
export function spec<Uses extends MessageUse, Start extends string>(
  workflow: Workflow<unknown, unknown, Uses, Start>,
  options?: WorkflowSpecOptions<MessagesIn<Uses, 'sends'>>,
): WorkflowSpec<Start | MessagesIn<Uses, 'takes'>['type'], MessagesIn<Uses, 'sends'>['type']>;
export function spec(
  definition: Aggregate | Processor | Projection | Workflow,
  options: SpecOptions = {},
): Spec<unknown> {
  checkedOptions('spec', ['services', 'reads', 'replies', 'key', 'now', 'onLog'], options);
  const after = (history: readonly Outgoing[], caller?: Caller): Spec<unknown> => ({
    given: (...more) => after([...history, ...more], caller),
    as(next) {
      checkCaller(next);
      return after(history, next);
    },
    when(input) {
      switch (definition?.kind) {
        case 'aggregate':
          return runAggregate(definition, options, history, input, caller);
        case 'processor':
          return runProcessor(definition, options, history, input, caller);
        case 'projection':
          return runProjection(definition, options, [...history, input], caller);
        case 'workflow':
          return runWorkflow(definition, options, history, input, caller);
        default:
          throw new BatonError(
            'no-definition',
            '`spec` takes an aggregate, a processor, a projection or a workflow',
          );
      }
    },
  });
  return after([]);
}
