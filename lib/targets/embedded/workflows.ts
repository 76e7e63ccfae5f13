import type { Execution, ItemKey, Message, Ports, Wakeup, Workflows } from '../../core/ports/ports.ts';
import { type AslFlow, type EndedMessage, TIMED_OUT } from '../../core/ports/state-machine.ts';
import type { MachinePlan } from '../../core/runtime/plan.ts';
import type { Receiver } from '../../core/runtime/runtime.ts';
import { newToken } from '../../core/store/items.ts';
import { readValue, updateRecord } from '../../core/store/records.ts';
import { type Effects, enter, resume, type TaskOutcome, type Thread } from './workflows-interpreter.ts';

/** As long as Step Functions keeps an execution that has ended. */
const KEEP_SECONDS = 90 * 86_400;

const TIMEOUTS = 'platform.task-timeouts';

export interface LocalWorkflows {
  readonly workflows: Workflows;
  /** The interpreter's own queues. */
  readonly receivers: ReadonlyMap<string, Receiver>;
}

interface SendMessage {
  readonly QueueUrl: string;
  readonly MessageGroupId: string;
  readonly MessageBody: Message;
}

interface Timeout extends Message {
  readonly token: string;
}

type Move = (flow: AslFlow, thread: Thread | undefined, effects: Effects) => Thread | undefined;

/** Runs the compiled state machines, durably, on nothing but the other ports. */
export function localWorkflows(
  others: Omit<Ports, 'workflows'>,
  machines: readonly MachinePlan[],
): LocalWorkflows {
  const ports = others as Ports;

  async function move(machine: string, name: string, change: Move): Promise<void> {
    const plan = machines.find(({ id }) => id === machine);
    if (!plan) return;
    let wakeups: Wakeup[] = [];
    const effects: Effects = {
      newToken: () => `${machine}/${name}/${newToken(ports)}`,
      send(parameters) {
        const { QueueUrl, MessageGroupId: group, MessageBody: message } = parameters as SendMessage;
        wakeups.push({ queue: QueueUrl.slice('${queue:'.length, -1), group, message });
      },
      timeOut(token, seconds) {
        const message: Timeout = { kind: 'timeout', token };
        wakeups.push({ queue: TIMEOUTS, group: name, message, at: ports.clock.now() + seconds * 1000 });
      },
    };
    await updateRecord<Thread>(
      ports,
      executionKey(machine, name),
      (thread) => {
        wakeups = [];
        const next = change(plan.definition as AslFlow, thread, effects);
        return next === thread ? undefined : next;
      },
      (thread) => {
        const status = statusOf(thread);
        if (status === 'running') return { wakeups };
        const message: EndedMessage = { kind: 'execution-ended', machine, name, status };
        return {
          wakeups: status === 'succeeded' ? [] : [{ queue: plan.watcher, group: name, message }],
          expires: Math.floor(ports.clock.now() / 1000) + KEEP_SECONDS,
        };
      },
    );
  }

  function close(token: string, outcome: TaskOutcome): Promise<void> {
    const [machine = '', name = ''] = token.split('/');
    return move(
      machine,
      name,
      (flow, thread, effects) => thread && resume(flow, thread, token, outcome, effects),
    );
  }

  const workflows: Workflows = {
    start: (machine, name, input) =>
      move(
        machine,
        name,
        (flow, thread, effects) => thread ?? enter(flow, flow.StartAt, input as Thread['data'], effects),
      ),
    succeed: (token, output) => close(token, { output }),
    fail: (token, error) => close(token, { error }),
    async describe(machine, name) {
      const thread = await readValue<Thread>(ports, executionKey(machine, name));
      return thread && { status: statusOf(thread), error: thread.error };
    },
  };
  const timeOut: Receiver = async (records) => {
    for (const { message } of records) await close((message as Timeout).token, { error: TIMED_OUT });
    return [];
  };
  return { workflows, receivers: new Map([[TIMEOUTS, timeOut]]) };
}

function executionKey(machine: string, name: string): ItemKey {
  return { pk: `execution#${machine}#${name}`, sk: '-' };
}

function statusOf({ state, error }: Thread): Execution['status'] {
  if (state !== undefined) return 'running';
  return error === undefined ? 'succeeded' : 'failed';
}
