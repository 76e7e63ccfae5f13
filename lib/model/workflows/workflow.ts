import type { Keep } from '../keep.ts';
import type { AnyEvent, MessageType } from '../messages.ts';
import type { InputOf, OutputOf, Schema } from '../schema.ts';
import type { SubscriberOptions } from '../subscriber.ts';
import { type Flow, type RunOf, stepsFrom } from './flow.ts';
import { everyStep, type MessageUse, type Steps, type Takes } from './steps.ts';

/** Says how the runs of a workflow start. Give either `on` or `input`. */
export type WorkflowStart<S extends Schema, Start extends string = string> =
  | {
      /** The event that starts one run for each key. Its data is the run's input. Give either this or `input`. */
      readonly on: AnyEvent<Start, S>;
      readonly input?: undefined;
    }
  | {
      readonly on?: undefined;
      /** The schema of the input, for a workflow that only other workflows start. Give either this or `on`. */
      readonly input: S;
    };

/** The options of `workflow`. */
export type WorkflowOptions<
  S extends Schema,
  Result,
  Uses extends MessageUse = MessageUse,
  Start extends string = string,
  Cancel extends AnyEvent = AnyEvent,
> = WorkflowStart<S, Start> &
  Omit<SubscriberOptions, 'retry'> & {
    /** The workflow's name in the API, which must be unique in the app. */
    readonly name: string;
    /**
     * Says whether each subscriber gets the events that this workflow's commands cause, such as `{ 'orders.payment':
     * false }`. It must name every processor, workflow and topic that lists such an event. Views always get them.
     * Default: none are named.
     */
    readonly heardBy?: Readonly<Record<string, boolean>>;
    /** The events that cancel the run of their key, even if they come before it starts. Default: none. */
    readonly cancelOn?: readonly Cancel[];
    /**
     * Gives each `on` event a run of its own, which starts once the key's earlier run has ended. Default: `false`, so
     * only a key's first event starts a run.
     */
    readonly startAgain?: boolean;
    /** How long a run is kept after it has ended, with its input, its steps and their commands. Default: for good. */
    readonly keep?: Keep;
    /** Describes the steps of a run, by calling the methods of `flow`. */
    readonly steps: (flow: Flow<RunOf<OutputOf<S>>, never>) => Steps<Result, Uses>;
    /** The former values of `steps`. Keep each for as long as runs that started on it are in flight. Default: none. */
    readonly earlier?: readonly ((flow: Flow<RunOf<OutputOf<S>>>) => Steps)[];
  };

/** A declared workflow, as `workflow` returns it. */
export interface Workflow<
  Input = unknown,
  Result = unknown,
  Uses extends MessageUse = MessageUse,
  Start extends string = string,
> extends Omit<SubscriberOptions, 'retry'> {
  readonly kind: 'workflow';
  readonly name: string;
  readonly heardBy?: Readonly<Record<string, boolean>>;
  readonly cancelOn?: readonly AnyEvent[];
  readonly startAgain?: boolean;
  readonly keep?: Keep;
  readonly start?: AnyEvent<Start>;
  readonly input: Schema;
  /** The current steps, followed by the earlier ones. */
  readonly versions: readonly [Steps<Result, Uses>, ...Steps[]];
  /** The event that starts it, the messages that it waits for, and the events that cancel it. */
  readonly on: readonly MessageType[];
  readonly emits: readonly MessageType[];
  /** This field exists only for the compiler, and never has a value. */
  readonly takes?: Input;
}

/**
 * Declares a workflow, which takes each run through a series of steps, and undoes the finished steps if the run cannot
 * complete.
 *
 * @example
 * ```ts
 * export default workflow({
 *   name: 'fulfilment',
 *   on: OrderPlaced,
 *   steps: (flow) =>
 *     flow
 *       .waitFor('payment', OrderPaid, { seconds: 86_400 })
 *       .send('shipping', ShipOrder, ({ input }) => ({ orderId: input.orderId })),
 * });
 * ```
 */
export function workflow<
  S extends Schema,
  Result,
  Uses extends MessageUse = MessageUse,
  Start extends string = string,
  Cancel extends AnyEvent = never,
>({
  on: start,
  input,
  steps,
  earlier = [],
  ...options
}: WorkflowOptions<S, Result, Uses, Start, Cancel>): Workflow<
  InputOf<S>,
  Result,
  Uses | Takes<Cancel>,
  Start
> {
  const versions = [stepsFrom(steps), ...earlier.map((former) => stepsFrom(former))] as const;
  const all = versions.flatMap(({ blocks }) => everyStep(blocks));
  const awaited = all
    .flatMap((step) => (step.kind === 'wait' ? step.types : []))
    .concat(options.cancelOn ?? []);
  const emits = all.flatMap((step) =>
    'type' in step ? [step.type, ...(step.compensate ? [step.compensate.command] : [])] : [],
  );
  return {
    ...options,
    kind: 'workflow',
    start,
    input: (start?.schema ?? input) as Schema,
    versions,
    on: [...new Set(start ? [start, ...awaited] : awaited)],
    emits: [...new Set(emits)],
  };
}
