import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import pMap from 'p-map';
import { failureOf } from '../../core/ports/error-text.ts';
import { nameOf } from '../../targets/aws/naming.ts';
import { counted } from '../text.ts';
import { failed, ok, type Verdict } from './finding.ts';
import type { Stage } from './stage.ts';

/** This leaves room for the other probes in an account that is limited to 10 executions. */
const AT_ONCE = 4;

/** Lambda allows a cold start 10 seconds. */
const TIMEOUT_MS = 15_000;

/** Gives each worker an empty batch. That loads its bundle on Lambda's runtime, and runs no handler. */
export async function checkFunctions({ aws, naming, app }: Stage): Promise<Verdict> {
  const requestHandler = { ...aws.requestHandler, requestTimeout: TIMEOUT_MS, socketTimeout: TIMEOUT_MS };
  const client = new LambdaClient({ ...aws, requestHandler });
  const problems: string[] = [];
  async function start(id: string): Promise<void> {
    const command = new InvokeCommand({ FunctionName: nameOf(naming, id), Payload: '{"Records":[]}' });
    try {
      const { FunctionError, Payload } = await client.send(command);
      if (FunctionError)
        problems.push(`${id} (${JSON.parse(Payload?.transformToString() ?? '{}').errorMessage})`);
    } catch (error) {
      const { name, message } = failureOf(error);
      if (name === 'AccessDeniedException') throw error;
      problems.push(`${id} (${name}: ${message})`);
    }
  }
  await pMap(app.needs.functions, start, { concurrency: AT_ONCE });
  if (problems.length === 0) return ok(`${counted(app.needs.functions.length, 'worker')} started.`);
  return failed(
    `These cannot start: ${problems.sort().join(', ')}.`,
    "Look at each one's log, variables and reserved concurrency.",
  );
}
