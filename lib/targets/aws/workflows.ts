import {
  DescribeExecutionCommand,
  SendTaskFailureCommand,
  SendTaskSuccessCommand,
  SFNClient,
  StartExecutionCommand,
} from '@aws-sdk/client-sfn';
import type { Execution, Workflows } from '../../core/ports/ports.ts';
import { clientOptions, ignoring } from './calls.ts';
import { type Naming, nameOf } from './naming.ts';

const STATUSES: Readonly<Record<string, Execution['status']>> = {
  SUCCEEDED: 'succeeded',
  FAILED: 'failed',
  TIMED_OUT: 'timed-out',
  ABORTED: 'aborted',
};

/** `TaskTimedOut` is also the answer for a task that was answered before. No retry makes a token valid. */
const ifClosed = ignoring('TaskTimedOut', 'TaskDoesNotExist', 'InvalidToken');

export function create(naming: Naming): Workflows {
  const client = new SFNClient(clientOptions);
  const arnOf = (machine: string): string => naming.machineArn + nameOf(naming, machine);
  return {
    async start(machine, name, input) {
      const command = new StartExecutionCommand({
        stateMachineArn: arnOf(machine),
        name,
        input: JSON.stringify(input),
      });
      await client.send(command).catch(ignoring('ExecutionAlreadyExists'));
    },
    async succeed(taskToken, output) {
      await client
        .send(new SendTaskSuccessCommand({ taskToken, output: JSON.stringify(output ?? null) }))
        .catch(ifClosed);
    },
    async fail(taskToken, error, cause) {
      const input = { taskToken, error: error.slice(0, 256), cause: cause.slice(0, 32_768) };
      await client.send(new SendTaskFailureCommand(input)).catch(ifClosed);
    },
    async describe(machine, name) {
      const executionArn = `${arnOf(machine).replace(':stateMachine:', ':execution:')}:${name}`;
      const found = await client
        .send(new DescribeExecutionCommand({ executionArn }))
        .catch(ignoring('ExecutionDoesNotExist'));
      return (
        found && { status: STATUSES[found.status ?? ''] ?? 'running', error: found.error, cause: found.cause }
      );
    },
  };
}
