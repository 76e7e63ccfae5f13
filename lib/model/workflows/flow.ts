import type { Caller } from '../auth.ts';
import { BatonError } from '../errors.ts';
import type { AnyCommand, AnyEvent, Key, MessageType, Received, Refusal } from '../messages.ts';
import type { InputOf, OutputOf, Schema } from '../schema.ts';
import {
  type Block,
  everyBlock,
  type MessageUse,
  type Sends,
  type Steps,
  type Takes,
  type UsedBy,
} from './steps.ts';
import type { Workflow } from './workflow.ts';

/** What a workflow's first step knows about its run. Each step adds its result under the step's name. */
export interface RunOf<Input> {
  /** The key of the run. */
  readonly key: string;
  /** The data of the event that started the run, or the input from the workflow that called it. */
  readonly input: Input;
  /**
   * Who sent the signal that a `waitFor` step took, by the step's name. It has only the signals that came through
   * `/me`, and is absent until there is one.
   */
  readonly callers?: Readonly<Record<string, Caller | undefined>>;
}

/** A run, with the result of one more step under that step's name. */
export type WithResult<Run, Name extends string, Result> = Run & { readonly [Step in Name]: Result };
/** The data that is sent with a type of event or command. */
export type DataOf<T extends MessageType> = InputOf<T['schema']>;
/** The result of a command, as later steps see it. */
export type ResultOf<C extends AnyCommand> = OutputOf<NonNullable<C['result']>>;
/** What a wait does at its deadline: it fails the run, or lets the run continue. */
export type OnTimeout = 'fail' | 'continue';
/** The result of a wait, which can be `undefined` if the run continues after the deadline. */
export type InTime<Result, T extends OnTimeout> = 'continue' extends T ? Result | undefined : Result;

/** The result of `waitForAny`: the message that came first. Testing `type` narrows `data`. */
export type FirstOf<M extends MessageType> = M extends MessageType
  ? { readonly type: M['type']; readonly data: OutputOf<M['schema']> }
  : never;

/** What an `each` does when an item is refused: it fails the run, or lists the refusal in its result. */
export type OnRefusal = 'fail' | 'collect';

/** The result of an `each` with `onRefusal: 'collect'`. */
export interface Collected<Result> {
  /** The results in the list's order, with `null` for each refused item. */
  readonly results: (Result | null)[];
  /** The refusals in the list's order, each with its item's place in the list. */
  readonly refusals: (Refusal & { readonly index: number })[];
}

/** What the steps of a `repeat` know about their loop. */
export interface Round<Previous> {
  /** The number of this round, from 1. */
  readonly round: number;
  /** The results of the round before, by the names of the steps. It is `undefined` in the first round. */
  readonly previous: Previous | undefined;
}

/** A function that adds steps to a flow. */
export type FlowPart<Run, After> = (flow: Flow<Run>) => Flow<After>;

/** Like `FlowPart`, for a function that is written in place, so that the compiler learns the messages of its steps. */
export type InnerFlow<Run, After, Uses extends MessageUse> = (flow: Flow<Run, never>) => Flow<After, Uses>;

/** The run as it is after a part's steps. */
export type RunAfter<Part> = Part extends (flow: never) => Flow<infer After> ? After : never;

/** A run with the results of all parallel branches. */
export type Joined<All extends readonly unknown[]> = All extends readonly [infer First, ...infer Rest]
  ? First & Joined<Rest>
  : unknown;

/** The options of the steps `send` and `each`. */
export interface SendStepOptions<Run, C extends AnyCommand, Undo extends AnyCommand> {
  /** Gives the key for a message whose type declares none. Default: the run's key. */
  readonly key?: (run: Run) => Key;
  /**
   * The command that undoes this one. It is sent if the run fails after this command was carried out. Give `false`
   * if the command changes nothing that would need undoing. Default: a failed run lists the step in `notUndone`.
   */
  readonly compensate?:
    | false
    | {
        /** The type of the command to send. */
        readonly command: Undo;
        /** Gives its data, from the data that the step sent and the result that the step got. */
        data(done: { sent: OutputOf<C['schema']>; result: ResultOf<C> }, run: Run): DataOf<NoInfer<Undo>>;
      };
}

/** The options that only the step `each` has. */
export interface EachOptions<R extends OnRefusal> {
  /**
   * How many of the commands may be unanswered at once, from 1 to 1,000. The same limit applies to their compensating
   * commands. Default: 1,000.
   */
  readonly concurrency?: number;
  /** What a refused item leads to. With `collect`, the run goes on and the step's result lists the refusals. Default: `fail`. */
  readonly onRefusal?: R;
}

/** The options with which a `send` step recovers from a refusal. */
export interface RecoveryOptions<
  Refused,
  Recovered,
  C extends AnyCommand,
  Uses extends MessageUse = MessageUse,
> {
  /** The steps to take after a refusal, before the command is sent again. Default: a refusal fails the run. */
  readonly recover?: InnerFlow<Refused, Recovered, Uses>;
  /** Gives the command's data after `recover`. Default: the same data as before. */
  readonly retry?: (run: NoInfer<Recovered>) => DataOf<C>;
  /** How many times the command is sent in all. Default: 100. */
  readonly atMost?: number;
}

/** The options of the steps that wait: `waitFor`, `waitForAny` and `ask`. */
export interface WaitOptions<Run, T extends OnTimeout> {
  /** The deadline, counted from when the wait begins. It can be up to a year. */
  readonly seconds: number | ((run: Run) => number);
  /**
   * What happens at the deadline. With `continue`, the run goes on and the step's result is `undefined`. Default:
   * `fail`.
   */
  readonly onTimeout?: T;
}

/**
 * Describes a workflow's steps without running them. The functions that you pass must be pure, because they may run
 * more than once. `Uses` is the messages of the steps so far, by which `spec` checks its arguments.
 */
export interface Flow<Run, Uses extends MessageUse = MessageUse> extends Steps<null, Uses> {
  /** Sends a command to its handler, and waits for the reply, which is the step's result. */
  send<
    const Name extends string,
    C extends AnyCommand,
    Undo extends AnyCommand = never,
    Recovered = never,
    Recovery extends MessageUse = never,
  >(
    name: Name,
    command: C,
    data: (run: Run) => DataOf<NoInfer<C>>,
    options?: SendStepOptions<Run, NoInfer<C>, Undo> &
      RecoveryOptions<WithResult<Run, Name, Refusal>, Recovered, NoInfer<C>, Recovery>,
  ): Flow<WithResult<Run, Name, ResultOf<C>>, Uses | Sends<C | Undo> | UsedBy<Recovery>>;

  /** Sends a command for each of up to 100,000 items, side by side, and waits for all replies. */
  each<
    const Name extends string,
    C extends AnyCommand,
    Undo extends AnyCommand = never,
    R extends OnRefusal = 'fail',
  >(
    name: Name,
    command: C,
    data: (run: Run) => readonly DataOf<NoInfer<C>>[],
    options?: SendStepOptions<Run, NoInfer<C>, Undo> & EachOptions<R>,
  ): Flow<
    WithResult<Run, Name, R extends 'collect' ? Collected<ResultOf<C>> : ResultOf<C>[]>,
    Uses | Sends<C | Undo>
  >;

  /** Appends an event, which reaches all its subscribers whatever `heardBy` says. */
  publish<E extends AnyEvent>(
    name: string,
    event: E,
    data: (run: Run) => DataOf<NoInfer<E>>,
    options?: {
      /** Gives the key for a message whose type declares none. Default: the run's key. */
      readonly key?: (run: Run) => Key;
    },
  ): Flow<Run, Uses | Sends<E>>;

  /**
   * Waits for an event, or for a signal, which is a command that this workflow handles. A message that came before the
   * wait began also counts.
   */
  waitFor<const Name extends string, M extends MessageType, T extends OnTimeout = 'fail'>(
    name: Name,
    message: M,
    options: WaitOptions<Run, T> & {
      /** Gives the key of the run that a message is for. Default: the message's own key. */
      readonly key?: (message: Received<M>) => Key;
    },
  ): Flow<WithResult<Run, Name, InTime<OutputOf<M['schema']>, T>>, Uses | Takes<M>>;

  /** Waits for the first of several events or signals. The others are kept for later waits. */
  waitForAny<const Name extends string, M extends MessageType, T extends OnTimeout = 'fail'>(
    name: Name,
    messages: readonly M[],
    options: WaitOptions<Run, T> & {
      /** Gives the key of the run that a message is for. Default: the message's own key. */
      readonly key?: (message: Received<M>) => Key;
    },
  ): Flow<WithResult<Run, Name, InTime<FirstOf<M>, T>>, Uses | Takes<M>>;

  /** Opens a task, and waits for a person to answer it. */
  ask<const Name extends string, S extends Schema, T extends OnTimeout = 'fail', Data = unknown>(
    name: Name,
    options: WaitOptions<Run, T> & {
      /** The title under which the task is listed. */
      readonly title: string | ((run: Run) => string);
      /** Gives what the person needs to know to answer. Default: nothing. */
      readonly data?: (run: Run) => Data;
      /** The schema of the answer. */
      readonly answer: S;
      /**
       * Says whether a signed-in caller may see and answer the task through `/me`. It is given the task's `data`.
       * Default: no caller may.
       */
      allow?(caller: Caller, data: Data): boolean;
    },
  ): Flow<WithResult<Run, Name, InTime<{ answer: OutputOf<S>; by: string; caller?: Caller }, T>>, Uses>;

  /** Waits for a number of seconds, or until a time. */
  sleep(name: string, time: number | ((run: Run) => number | Date)): Flow<Run, Uses>;

  /**
   * Runs another workflow of the same domain, and waits for its result. If this run fails later, the called run is
   * compensated too.
   */
  call<const Name extends string, Input, Result, Called extends MessageUse = MessageUse>(
    name: Name,
    workflow: Workflow<Input, Result, Called>,
    input: (run: Run) => NoInfer<Input>,
    options?: {
      /** Gives the key of the called run. Default: this run's key, with `#2`, `#3` and so on added if that is taken. */
      readonly key?: (run: Run) => Key;
    },
  ): Flow<WithResult<Run, Name, Result>, Uses | Called>;

  /** Fails the run, which compensates the steps that were done. */
  fail(name: string, reason: string | ((run: Run) => string)): Flow<Run, Uses>;

  /** Runs several flows side by side, and waits for all of them. */
  parallel<Parts extends readonly ((flow: Flow<Run, never>) => Steps & { readonly returns: unknown })[]>(
    ...branches: Parts
  ): Flow<
    Run & Joined<{ [Index in keyof Parts]: RunAfter<Parts[Index]> }>,
    Uses | UsedBy<ReturnType<Parts[number]>['uses']>
  >;

  /** Runs the steps of `yes` if the test is true, and otherwise those of `no`. */
  branch<Yes, No = Run, IfYes extends MessageUse = MessageUse, IfNo extends MessageUse = IfYes>(
    test: (run: Run) => boolean,
    yes: InnerFlow<Run, Yes, IfYes>,
    no?: InnerFlow<Run, No, IfNo>,
  ): Flow<Run & Partial<Yes & No>, Uses | IfYes | UsedBy<IfNo>>;

  /**
   * Runs the steps of the body again and again, until a test is true. The steps see `round` and `previous`. To type
   * `previous`, name the results of a round, as in `repeat<{ page: Page }>(...)`.
   */
  repeat<
    Previous = Readonly<Record<string, unknown>>,
    After = Run & Round<Previous> & Previous,
    Body extends MessageUse = MessageUse,
  >(
    body: InnerFlow<Run & Round<NoInfer<Previous>>, After, Body>,
    options: {
      /** Tells, after each round, whether to stop. */
      readonly until: (run: NoInfer<After>) => boolean;
      /** The run fails if the test is still false after this many rounds. Default: 100. */
      readonly atMost?: number;
    },
  ): Flow<After, Uses | Body>;

  /** Ends the flow with the run's result, which a calling workflow receives. */
  returns<Result>(result: (run: Run) => Result): Steps<Result, Uses>;
}

/** What was added to a flow, or to any flow that was made from it. */
interface Added {
  readonly blocks: Block[];
  hasResult?: true;
}

export function flowOf<Run>(blocks: readonly Block[] = [], added: Added = { blocks: [] }): Flow<Run, never> {
  // The signatures above check what goes in. From here on a run is untyped data.
  function add<After>(block: object): Flow<After, never> {
    added.blocks.push(block as Block);
    return flowOf([...blocks, block as Block], added);
  }
  const inner = <Before>(part: (flow: Flow<Before, never>) => Steps): readonly Block[] => {
    const steps = stepsFrom(part);
    if (steps.result)
      throw new BatonError('wiring', '`returns` ends the whole workflow, so it cannot be inside a part');
    return steps.blocks;
  };
  return {
    blocks,
    send: (name, type, data, { recover, ...options } = {}) =>
      add({ ...options, kind: 'send', name, type, data, recover: recover && inner(recover) }),
    each: (name, type, data, options) => add({ ...options, kind: 'each', name, type, data }),
    publish: (name, type, data, options) => add({ ...options, kind: 'publish', name, type, data }),
    waitFor: (name, type, options) => add({ ...options, kind: 'wait', name, types: [type] }),
    waitForAny: (name, types, options) => add({ ...options, kind: 'wait', name, types, isRace: true }),
    ask: (name, options) => add({ ...options, kind: 'ask', name }),
    sleep: (name, time) => add({ kind: 'sleep', name, time }),
    call: (name, workflow, input, options) => add({ ...options, kind: 'call', name, workflow, input }),
    fail: (name, reason) => add({ kind: 'fail', name, reason }),
    parallel: (...branches) => add({ kind: 'parallel', branches: branches.map(inner) }),
    branch: (test, yes, no) => add({ kind: 'branch', test, yes: inner(yes), no: no ? inner(no) : [] }),
    repeat: (body, options) => add({ ...options, kind: 'repeat', body: inner(body) }),
    returns(result) {
      added.hasResult = true;
      return { blocks, result: result as never };
    },
  };
}

/** Calls a function that adds steps. */
export function stepsFrom<Run, S extends Steps>(part: (flow: Flow<Run, never>) => S): S {
  const added: Added = { blocks: [] };
  const steps = typeof part === 'function' ? part(flowOf([], added)) : undefined;
  if (!steps?.blocks) {
    const message =
      '`steps`, and each part of them, must be a function that returns its flow, as in (flow) => flow.send(...)';
    throw new BatonError('wiring', message);
  }
  const dropped = droppedFrom(steps, added);
  if (dropped) {
    const message = `${dropped} is not in the flow that is returned, so no run would reach it. Each call gives a new flow, so chain the calls, as in flow.ask(...).send(...)`;
    throw new BatonError('wiring', message);
  }
  return steps;
}

/** Names the first thing that was added in a statement of its own, whose new flow was then thrown away. */
function droppedFrom({ blocks, result }: Steps, added: Added): string | undefined {
  const kept = new Set(everyBlock(blocks));
  const block = added.blocks.find((one) => !kept.has(one));
  if (block) return 'name' in block ? `the step ${block.name}` : `a \`${block.kind}\``;
  return added.hasResult && !result ? '`returns`' : undefined;
}
