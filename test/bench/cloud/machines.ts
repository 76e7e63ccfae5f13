import { randomUUID } from 'node:crypto';
import { enter, resume } from '../../../lib/targets/embedded/workflows-interpreter.ts';
import { lastPart } from '../../targets/aws/harness/actions.ts';
import { DELAYS, type Step, stepAfter } from './timeline.ts';

/**
 * The history events of a task that waits for its token: the state's entry and exit, and the task's scheduling, start,
 * submission and end. An execution has one for its start and one for its end, and a Parallel state has four.
 */
const HISTORY = { execution: 2, task: 6, parallel: 4 };

/** Step Functions Standard, with tasks that invoke a function, or send to a queue and wait for their token. */
export function createMachines({ timeline, meterOf, queues, functions }) {
  const machines = new Map();
  const executions = new Map();
  const byToken = new Map();

  function move(execution, cause: Step, ms: number, change) {
    const meter = meterOf(execution.machine);
    const started = stepAfter(cause, ms, 'delivery', 'state machine');
    let token: string;
    execution.thread = change({
      newToken() {
        // Real tokens have several hundred characters, which count towards the size of whatever stores them.
        token = randomUUID().padEnd(700, 'A');
        byToken.set(token, execution);
        return token;
      },
      send(parameters) {
        const own = token;
        meter.transitions++;
        execution.tasks++;
        notePayload(execution, parameters);
        timeline.at(started.at, () => runTask(parameters, own, meter, started));
      },
      timeOut() {},
    });
    for (const state of parallelStates(execution.thread)) {
      if (!execution.entered.has(state)) meter.transitions++;
      execution.entered.add(state);
    }
  }

  function notePayload(execution, payload: unknown) {
    execution.payloadBytes = Math.max(execution.payloadBytes, Buffer.byteLength(JSON.stringify(payload)));
  }

  const parallelStates = ({ state, branches }) =>
    branches ? [state, ...branches.flatMap(parallelStates)] : [];

  function runTask({ FunctionName, Payload, MessageBody, ...entry }, token: string, meter, started: Step) {
    if (FunctionName) {
      functions.invoke(FunctionName, Payload, started, (output, end) => close(token, { output }, end));
      return;
    }
    meter.queueRequests++;
    queues.accept(entry.QueueUrl, { ...entry, MessageBody: JSON.stringify(MessageBody) }, started);
  }

  function close(token: string, outcome, cause: Step) {
    const execution = byToken.get(token);
    if (!byToken.delete(token)) return { __type: 'TaskTimedOut' };
    const { flow, thread } = execution;
    notePayload(execution, outcome);
    move(execution, cause, DELAYS.nextTask, (effects) => resume(flow, thread, token, outcome, effects));
    return {};
  }

  return {
    add: ({ StateMachineName, DefinitionString }) =>
      void machines.set(StateMachineName, JSON.parse(DefinitionString)),
    /** How many executions have not ended well. */
    unfinished: () => [...executions.values()].filter(({ thread }) => thread.state ?? thread.error).length,
    /** For each execution, its history events and the size of its largest payload. */
    sizes: () =>
      [...executions.values()].map(({ tasks, entered, payloadBytes }) => ({
        historyEvents: HISTORY.execution + tasks * HISTORY.task + entered.size * HISTORY.parallel,
        payloadBytes,
      })),
    operations: {
      StartExecution({ stateMachineArn, name, input }, _, sent: Step) {
        const machine = lastPart(stateMachineArn);
        if (executions.has(`${machine}:${name}`)) return {};
        const flow = machines.get(machine);
        const execution = {
          machine,
          flow,
          entered: new Set(),
          tasks: 0,
          payloadBytes: Buffer.byteLength(input),
        };
        executions.set(`${machine}:${name}`, execution);
        // The start and the end are billed as a transition each.
        meterOf(machine).transitions += 2;
        move(execution, sent, DELAYS.firstTask, (effects) =>
          enter(flow, flow.StartAt, JSON.parse(input), effects),
        );
        return {};
      },
      SendTaskSuccess: ({ taskToken, output }, _, sent) =>
        close(taskToken, { output: JSON.parse(output) }, sent),
      SendTaskFailure: ({ taskToken, error }, _, sent) => close(taskToken, { error }, sent),
    },
  };
}
