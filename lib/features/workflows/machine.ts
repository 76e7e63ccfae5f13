import { type AslFlow, type AslState, TIMED_OUT } from '../../core/ports/index.ts';
import { commentOn, fixedSecondsOf } from './comments.ts';
import { COMPENSATE, exits, type Graph, jumpsOf, type State, type Target } from './graph.ts';

/** All that passes through a machine. Inputs and results stay in the store, whatever their size. */
export interface MachineData {
  readonly run: string;
  readonly execution: string;
  /** Rises each time a loop goes back, so that a late task is not taken for one of the new round. */
  readonly lap: number;
}

const RETRY_SEND = {
  ErrorEquals: ['SQS.SdkClientException', 'SQS.AmazonSQSException', 'SQS.SqsException'],
  IntervalSeconds: 1,
  BackoffRate: 2,
  MaxAttempts: 8,
};

/** How long a task waits for its answer beyond its step's own deadline, which the mediator keeps. */
const PATIENCE_SECONDS = 86_400;

/**
 * A task that times out is sent again, for longer than an execution lives. So no execution waits for good on an answer
 * that was lost, or that nobody owes it because its run has gone on without it.
 */
const ASK_AGAIN = { ErrorEquals: [TIMED_OUT], IntervalSeconds: 1, BackoffRate: 1, MaxAttempts: 400 };

export function compile(graph: Graph, mediator: string, comment: string): AslFlow {
  function task(state: string, Comment: string, seconds = 0): AslState {
    return {
      Type: 'Task',
      Comment,
      Resource: 'arn:aws:states:::sqs:sendMessage.waitForTaskToken',
      Parameters: {
        QueueUrl: `\${queue:${mediator}}`,
        'MessageGroupId.$': '$.run',
        MessageBody: {
          kind: 'task',
          state,
          'run.$': '$.run',
          'execution.$': '$.execution',
          'lap.$': '$.lap',
          'token.$': '$$.Task.Token',
        },
      },
      ResultPath: null,
      TimeoutSeconds: Math.ceil(seconds) + PATIENCE_SECONDS,
      Retry: [RETRY_SEND, ASK_AGAIN],
    };
  }

  /** The whole flow, or one branch of a parallel block. `end` names its last state, if a jump needs one. */
  function flow(start: Target, end: string, outermost: boolean): AslFlow {
    const States: Record<string, AslState> = {};

    function reach(target: Target): string {
      const name = target ?? end;
      if (name in States) return name;
      // Entered first, so that a loop finds it.
      States[name] = { Type: 'Succeed' };
      if (name === COMPENSATE)
        States[name] = { ...task(name, 'Undo the finished steps, the last first'), End: true };
      else if (target !== null) States[name] = translate(graph.states.get(target) as State);
      return name;
    }

    function translate(state: State): AslState {
      const onward = state.next === null ? { End: true as const } : { Next: reach(state.next) };
      const jumps = 'action' in state ? jumpsOf(state) : new Map<string, Target>();
      if (outermost) jumps.set(exits.failed, COMPENSATE);
      const Catch = [...jumps].map(([error, to]) => ({
        ErrorEquals: [error],
        ResultPath: null,
        Next: reach(to),
      }));
      const ways = { ...(Catch.length > 0 && { Catch }), ...onward };
      if ('action' in state) {
        const { name, action } = state;
        const ResultPath = action.kind === 'again' ? '$.lap' : null;
        return { ...task(name, commentOn(state), fixedSecondsOf(action)), ResultPath, ...ways };
      }
      const Branches = state.branches.map((first, index) =>
        flow(first, `${state.name}.${index + 1} done`, false),
      );
      return { Type: 'Parallel', Branches, ResultPath: null, ...ways };
    }

    return { StartAt: reach(start), States };
  }

  return { Comment: comment, ...flow(graph.start, 'run done', true) };
}
