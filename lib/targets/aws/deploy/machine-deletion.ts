import {
  DescribeStateMachineCommand,
  ListExecutionsCommand,
  SFNClient,
  StopExecutionCommand,
} from '@aws-sdk/client-sfn';
import pMap from 'p-map';
import type { Ports } from '../../../core/ports/ports.ts';
import { Unavailable } from '../../../core/ports/unavailable.ts';
import { clientOptions, ignoring } from '../calls.ts';

const PAUSE_MS = 2000;

/** How long CloudFormation gets to start deleting the machine. */
const START_MS = 180_000;

/** The deploy function has 15 minutes. */
const LIMIT_MS = 780_000;

const STOPS_AT_ONCE = 10;

/** The list of executions lags, so an empty one is believed only after this many rounds in a row. */
const QUIET_ROUNDS = 3;

const ifGone = ignoring('StateMachineDoesNotExist', 'ExecutionDoesNotExist');

/**
 * Step Functions deletes a machine only once its executions have ended, and one may wait for days. This stops them,
 * and returns how many it stopped. It does so only after Step Functions says that the machine is being deleted,
 * because CloudFormation also asks for it in a rollback that keeps the machine. By then no execution can start.
 */
export async function stopExecutionsOnceDeleting(
  { clock }: Pick<Ports, 'clock'>,
  stateMachineArn: string,
): Promise<number> {
  const client = new SFNClient(clientOptions);
  const began = clock.now();
  const stopped = new Set<string | undefined>();

  async function stop(executionArn: string | undefined): Promise<void> {
    const cause = 'A deploy is deleting the state machine. The run is kept in the table.';
    await client
      .send(new StopExecutionCommand({ executionArn, error: 'Baton.Deleted', cause }))
      .catch(ifGone);
    stopped.add(executionArn);
  }

  async function round(): Promise<'gone' | 'kept' | 'quiet' | 'busy'> {
    const machine = await client
      .send(new DescribeStateMachineCommand({ stateMachineArn, includedData: 'METADATA_ONLY' }))
      .catch(ifGone);
    if (!machine) return 'gone';
    if (machine.status !== 'DELETING') return 'kept';
    const page = await client
      .send(new ListExecutionsCommand({ stateMachineArn, statusFilter: 'RUNNING', maxResults: 1000 }))
      .catch(ifGone);
    const running = page?.executions ?? [];
    await pMap(running, ({ executionArn }) => stop(executionArn), { concurrency: STOPS_AT_ONCE });
    return running.length > 0 ? 'busy' : 'quiet';
  }

  for (let quiet = 0; clock.now() - began < LIMIT_MS; await clock.sleep(PAUSE_MS)) {
    const state = await round().catch((error) => {
      if (error instanceof Unavailable) return 'busy';
      throw error;
    });
    quiet = state === 'quiet' ? quiet + 1 : 0;
    const isKept = state === 'kept' && clock.now() - began >= START_MS;
    if (state === 'gone' || isKept || quiet === QUIET_ROUNDS) return stopped.size;
  }
  throw new Error(
    `${stopped.size} executions of ${stateMachineArn} were stopped before the time ran out, and more are running. Delete the stack again to stop the rest.`,
  );
}
