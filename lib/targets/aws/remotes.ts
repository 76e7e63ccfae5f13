import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { getOrCreate } from '../../core/ports/get-or-create.ts';
import { PULL_GROUP, type PullMessage, type Remotes } from '../../core/ports/remotes.ts';
import { newToken } from '../../core/store/items.ts';
import { brand } from '../../model/errors.ts';
import { clientOptions, ignoring } from './calls.ts';
import { addressOf, FEED_SECONDS } from './links.ts';
import { encode } from './messages.ts';
import type { Naming } from './naming.ts';
import type { Base } from './runtime.ts';

const PULL_MS = (FEED_SECONDS + 2) * 1000;

/** The copies to a feed wait for a wake-up, so a reader whose Region is down gets no longer than this. */
const WAKE_MS = 2000;

/** Calls the other apps with this function's own role, each in its Region. */
export function create(_: Naming, base: Base): Omit<Remotes, 'reaches'> {
  const requestHandler = { ...clientOptions.requestHandler, requestTimeout: PULL_MS, socketTimeout: PULL_MS };
  const lambda = perRegion(
    (region) => new LambdaClient({ ...clientOptions, region, requestHandler, maxAttempts: 2 }),
  );
  const sqs = perRegion(
    (region) => new SQSClient({ ...clientOptions, region, useQueueUrlAsEndpoint: false }),
  );
  const failing = new Set<string>();

  return {
    async pull(app, request) {
      const FunctionName = addressOf('pulls', app);
      const command = new InvokeCommand({ FunctionName, Payload: JSON.stringify(request) });
      // Lambda tells a caller from another account that access is denied even if there is no such function.
      const answer = await lambda(FunctionName.split(':')[3])
        .send(command)
        .catch(ignoring('AccessDeniedException', 'ResourceNotFoundException'));
      if (!answer) return undefined;
      const body = JSON.parse(answer.Payload?.transformToString() ?? 'null');
      if (!answer.FunctionError) return body;
      throw brand(new Error(`${FunctionName} failed: ${body?.errorMessage}`), 'loggable');
    },

    // A reader may not be deployed yet, or be gone, and that is no fault of the owner's.
    async wake(reader) {
      const QueueUrl = addressOf('wakes', reader);
      const message: PullMessage = { kind: 'pull', nonce: newToken(base), sentAt: base.clock.now() };
      const command = new SendMessageCommand({
        QueueUrl,
        MessageGroupId: PULL_GROUP,
        MessageBody: encode(message),
      });
      try {
        await sqs(new URL(QueueUrl).host.split('.')[1]).send(command, {
          abortSignal: AbortSignal.timeout(WAKE_MS),
        });
        failing.delete(reader);
        return undefined;
      } catch (error) {
        if (!failing.has(reader))
          base.monitor.report('reader-not-woken', { reader, error: Object(error).name });
        failing.add(reader);
        return { error: String(Object(error).name) };
      }
    },
  };
}

function perRegion<Client>(make: (region?: string) => Client): (region?: string) => Client {
  const clients = new Map<string | undefined, Client>();
  return (region) => {
    return getOrCreate(clients, region, () => make(region));
  };
}
