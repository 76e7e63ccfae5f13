import type { AnyEvent, MessageType } from '../messages.ts';
import type { InputOf, OutputOf, Schema } from '../schema.ts';
import type { SubscriberOptions } from '../subscriber.ts';
import { type Flow, flowOf, type RunOf } from './flow.ts';
import { everyStep, type Steps } from './steps.ts';

type Start<S extends Schema> =
  | {
      /** Starts one run for each key of this event, whose data is the run's input. */
      readonly on: AnyEvent<string, S>;
      readonly input?: undefined;
    }
  | {
      readonly on?: undefined;
      /** For a workflow that only other workflows start. */
      readonly input: S;
    };

export type WorkflowOptions<S extends Schema, Result> = Start<S> &
  Omit<SubscriberOptions, 'retry'> & {
    /** What the API calls it. Unique in the app. */
    readonly name: string;
    /**
     * Whether a subscriber gets the events that this workflow's commands cause, by its id, such as `orders.payment`.
     * It must name every processor, workflow and topic that lists such an event. Views always get them.
     */
    readonly heardBy?: Readonly<Record<string, boolean>>;
    readonly steps: (flow: Flow<RunOf<OutputOf<S>>>) => Steps<Result>;
    /** Former `steps`, kept for as long as runs that started on them are in flight. */
    readonly earlier?: readonly ((flow: Flow<RunOf<OutputOf<S>>>) => Steps)[];
  };

export interface Workflow<Input = unknown, Result = unknown> extends Omit<SubscriberOptions, 'retry'> {
  readonly kind: 'workflow';
  readonly name: string;
  readonly heardBy?: Readonly<Record<string, boolean>>;
  readonly start?: AnyEvent;
  readonly input: Schema;
  /** The current steps first. */
  readonly versions: readonly [Steps<Result>, ...Steps[]];
  /** What starts it, and what it waits for. */
  readonly on: readonly MessageType[];
  readonly emits: readonly MessageType[];
  /** Carries the type only. */
  readonly takes?: Input;
}

/** A mediator: it takes each run through its steps, and undoes them if the run cannot finish. */
export function workflow<S extends Schema, Result>({
  on: start,
  input,
  steps,
  earlier = [],
  ...options
}: WorkflowOptions<S, Result>): Workflow<InputOf<S>, Result> {
  const versions = [steps(flowOf()), ...earlier.map((former) => former(flowOf()))] as const;
  const all = versions.flatMap(({ blocks }) => everyStep(blocks));
  const awaited = all.flatMap((step) => (step.kind === 'wait' ? [step.type] : []));
  const emits = all.flatMap((step) =>
    step.kind !== 'wait' && 'type' in step
      ? [step.type, ...(step.compensate ? [step.compensate.command] : [])]
      : [],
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
