import type { AnyCommand, AnyEvent, Key, MessageType, Received, Refusal } from '../messages.ts';
import type { InputOf, OutputOf, Schema } from '../schema.ts';
import type { Block, Steps } from './steps.ts';
import type { Workflow } from './workflow.ts';

/** What a workflow's first step knows. Each step adds its result under its name. */
export interface RunOf<Input> {
  readonly key: string;
  readonly input: Input;
}

type With<Run, Name extends string, Result> = Run & { readonly [Step in Name]: Result };
type DataOf<T extends MessageType> = InputOf<T['schema']>;
type ResultOf<C extends AnyCommand> = OutputOf<NonNullable<C['result']>>;
type OnTimeout = 'fail' | 'continue';
type InTime<Result, T extends OnTimeout> = 'continue' extends T ? Result | undefined : Result;

/** Adds steps to a flow. */
type Part<Run, After> = (flow: Flow<Run>) => Flow<After>;

type Joined<All extends readonly unknown[]> = All extends readonly [infer First, ...infer Rest]
  ? First & Joined<Rest>
  : unknown;

export interface SendStepOptions<Run, C extends AnyCommand, Undo extends AnyCommand> {
  /** For a command that declares no key. Default: the run's. */
  readonly key?: (run: Run) => Key;
  /** Sent if the run fails after this command was carried out. */
  readonly compensate?: {
    readonly command: Undo;
    data(done: { sent: OutputOf<C['schema']>; result: ResultOf<C> }, run: Run): DataOf<NoInfer<Undo>>;
  };
}

interface RecoveryOptions<Refused, Recovered, C extends AnyCommand> {
  /** Steps to take after a refusal, before the command is sent again. Without them, a refusal fails the run. */
  readonly recover?: Part<Refused, Recovered>;
  /** The command's data after `recover`. Default: the same as before. */
  readonly retry?: (run: NoInfer<Recovered>) => DataOf<C>;
  /** How often the command is sent in all. Default: 100. */
  readonly atMost?: number;
}

export interface WaitOptions<Run, T extends OnTimeout> {
  /** The deadline, from when the wait begins. Up to a year. */
  readonly seconds: number | ((run: Run) => number);
  /** With `continue`, the step's result is `undefined` after the deadline. Default: `fail`. */
  readonly onTimeout?: T;
}

/** Describes steps; it runs nothing. The functions that it takes must be pure, as they may run more than once. */
export interface Flow<Run> extends Steps<null> {
  /** Sends a command to its handler, and waits for the reply. */
  send<const Name extends string, C extends AnyCommand, Undo extends AnyCommand, Recovered = never>(
    name: Name,
    command: C,
    data: (run: Run) => DataOf<NoInfer<C>>,
    options?: SendStepOptions<Run, NoInfer<C>, Undo> &
      RecoveryOptions<With<Run, Name, Refusal>, Recovered, NoInfer<C>>,
  ): Flow<With<Run, Name, ResultOf<C>>>;

  /** Sends a command for each item, side by side, and waits for all replies. */
  each<const Name extends string, C extends AnyCommand, Undo extends AnyCommand>(
    name: Name,
    command: C,
    data: (run: Run) => readonly DataOf<NoInfer<C>>[],
    options?: SendStepOptions<Run, NoInfer<C>, Undo>,
  ): Flow<With<Run, Name, ResultOf<C>[]>>;

  /** Appends an event that sets off its subscribers, as what a step's command records does not. */
  publish<E extends AnyEvent>(
    name: string,
    event: E,
    data: (run: Run) => DataOf<NoInfer<E>>,
    options?: { readonly key?: (run: Run) => Key },
  ): Flow<Run>;

  /** Waits for an event, or for a signal: a command that this workflow handles. One that came early counts. */
  waitFor<const Name extends string, M extends MessageType, T extends OnTimeout = 'fail'>(
    name: Name,
    message: M,
    options: WaitOptions<Run, T> & {
      /** The key of the run that a message is for. Default: the message's own key. */
      readonly key?: (message: Received<M>) => Key;
    },
  ): Flow<With<Run, Name, InTime<OutputOf<M['schema']>, T>>>;

  /** Opens a task, and waits for a person's answer. */
  ask<const Name extends string, S extends Schema, T extends OnTimeout = 'fail'>(
    name: Name,
    options: WaitOptions<Run, T> & {
      readonly title: string | ((run: Run) => string);
      readonly data?: (run: Run) => unknown;
      readonly answer: S;
    },
  ): Flow<With<Run, Name, InTime<{ answer: OutputOf<S>; by: string }, T>>>;

  /** Waits for a number of seconds, or until a time. */
  sleep(name: string, time: number | ((run: Run) => number | Date)): Flow<Run>;

  /** Runs another workflow of the domain. It is compensated with this one. */
  call<const Name extends string, Input, Result>(
    name: Name,
    workflow: Workflow<Input, Result>,
    input: (run: Run) => NoInfer<Input>,
    options?: { readonly key?: (run: Run) => Key },
  ): Flow<With<Run, Name, Result>>;

  /** Fails the run, which compensates what was done. */
  fail(name: string, reason: string | ((run: Run) => string)): Flow<Run>;

  /** Runs flows side by side, and waits for all. */
  parallel<All extends readonly unknown[]>(
    ...branches: { [Index in keyof All]: Part<Run, All[Index]> }
  ): Flow<Run & Joined<All>>;

  branch<Yes, No = Run>(
    test: (run: Run) => boolean,
    yes: Part<Run, Yes>,
    no?: Part<Run, No>,
  ): Flow<Run & Partial<Yes & No>>;

  /** Runs the body until the test holds. After `atMost` rounds (default: 100), the run fails. */
  repeat<After>(
    body: Part<Run, After>,
    options: { readonly until: (run: NoInfer<After>) => boolean; readonly atMost?: number },
  ): Flow<After>;

  /** Ends the flow with the run's result, which a calling workflow gets. */
  returns<Result>(result: (run: Run) => Result): Steps<Result>;
}

export function flowOf<Run>(blocks: readonly Block[] = []): Flow<Run> {
  // The signatures above check what goes in. From here on a run is untyped data.
  const add = <After>(block: object): Flow<After> => flowOf([...blocks, block as Block]);
  const inner = <Before>(part: (flow: Flow<Before>) => Steps): readonly Block[] => part(flowOf()).blocks;
  return {
    blocks,
    send: (name, type, data, { recover, ...options } = {}) =>
      add({ ...options, kind: 'send', name, type, data, recover: recover && inner(recover) }),
    each: (name, type, data, options) => add({ ...options, kind: 'each', name, type, data }),
    publish: (name, type, data, options) => add({ ...options, kind: 'publish', name, type, data }),
    waitFor: (name, type, options) => add({ ...options, kind: 'wait', name, type }),
    ask: (name, options) => add({ ...options, kind: 'ask', name }),
    sleep: (name, time) => add({ kind: 'sleep', name, time }),
    call: (name, workflow, input, options) => add({ ...options, kind: 'call', name, workflow, input }),
    fail: (name, reason) => add({ kind: 'fail', name, reason }),
    parallel: (...branches) => add({ kind: 'parallel', branches: branches.map(inner) }),
    branch: (test, yes, no) => add({ kind: 'branch', test, yes: inner(yes), no: no ? inner(no) : [] }),
    repeat: (body, options) => add({ ...options, kind: 'repeat', body: inner(body) }),
    returns: (result) => ({ blocks, result: result as never }),
  };
}
