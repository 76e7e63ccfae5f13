import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import {
  GetFunctionConfigurationCommand,
  GetResourcePolicyCommand,
  LambdaClient,
} from '@aws-sdk/client-lambda';
import { SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { readLink, type WakeProbe, wakeProbe, wakeProbeKey } from '../../compose/feeds.ts';
import type { Ports, Wakeup } from '../../core/ports/ports.ts';
import { pullerOf, pullWakeup } from '../../core/ports/remotes.ts';
import { readValue } from '../../core/store/records.ts';
import { ignoring } from '../../targets/aws/calls.ts';
import { addressOf, feedFunctionOf } from '../../targets/aws/links.ts';
import { encode } from '../../targets/aws/messages.ts';
import { nameOf, queueName } from '../../targets/aws/naming.ts';
import { awsPorts, systemBase } from '../../targets/aws/runtime.ts';
import { dynamoStore } from '../../targets/aws/store.ts';
import { counted } from '../text.ts';
import { checking, type Finding, failed, ok, type Verdict, warning } from './finding.ts';
import type { Stage } from './stage.ts';

const POLL_MS = 500;

/** One check for each app that the stage reads, and two for each that it shares with. */
export function checkLinks(stage: Stage): Promise<Finding>[] {
  return (stage.app.apps ?? []).flatMap(({ name, remote, shares }) => [
    ...(remote ? [checking(`remote ${name}`, () => checkRemote(stage, name))] : []),
    ...(shares.length > 0 ? [checking(`share ${name}`, () => checkShare(stage, name))] : []),
    ...(stage.app.nodes.some(({ id, on }) => shares.includes(id) && on.length > 0)
      ? [checking(`wake-up ${name}`, () => checkWakeup(stage, name))]
      : []),
  ]);
}

function portsOf({ aws, naming }: Stage): Ports {
  return { ...awsPorts(naming, {}), store: dynamoStore(naming, systemBase, new DynamoDBClient(aws)) };
}

/** Sends a function a message, and reads what it stores until `isAnswer` holds. Undefined if the time runs out. */
async function answerTo<T>(
  { aws, naming, seconds }: Stage,
  { queue, group, message }: Wakeup,
  read: () => Promise<T | undefined>,
  isAnswer: (value: T) => boolean,
): Promise<T | undefined> {
  const QueueUrl = naming.queueUrl + queueName(naming, queue);
  await new SQSClient({ ...aws, useQueueUrlAsEndpoint: false }).send(
    new SendMessageCommand({ QueueUrl, MessageGroupId: group, MessageBody: encode(message) }),
  );
  for (const end = Date.now() + seconds * 1000; Date.now() < end; ) {
    await sleep(POLL_MS);
    const value = await read();
    if (value !== undefined && isAnswer(value)) return value;
  }
  return undefined;
}

/** Only the copier's role may wake the reader, so this has the copier try. */
async function checkWakeup(stage: Stage, reader: string): Promise<Verdict> {
  const ports = portsOf(stage);
  const probe = wakeProbe(reader, randomUUID());
  const outcome = await answerTo(
    stage,
    probe,
    () => readValue<WakeProbe>(ports, wakeProbeKey(reader)),
    ({ nonce }) => nonce === probe.message.nonce,
  );
  if (!outcome)
    return failed(
      `${probe.queue} did not run in ${stage.seconds} seconds.`,
      'Look at its mapping, throttles and log.',
    );
  if (!outcome.error) return ok(`The queue of ${reader} took a wake-up.`);
  return warning(
    `${reader} could not be woken (${outcome.error}), so it would find new events only every five minutes.`,
    `That is expected until ${reader} is deployed with its \`remote\`. Otherwise compare \`apps\` in the two apps.`,
  );
}

/** Only the puller's role may ask the owner, so this wakes the puller and reads what it has stored. */
async function checkRemote(stage: Stage, owner: string): Promise<Verdict> {
  const { aws, naming, seconds } = stage;
  const puller = pullerOf(owner);
  const ports = portsOf(stage);
  const before = await readLink(ports, owner);
  const link = await answerTo(
    stage,
    pullWakeup(puller, randomUUID()),
    () => readLink(ports, owner),
    ({ revision }) => revision !== before?.revision,
  );
  if (!link)
    return failed(
      `${puller} did not ask ${owner} in ${seconds} seconds.`,
      'Resume it if it is paused. Otherwise look at its mapping, throttles and log.',
    );
  const { error, refused, pending = 0 } = link.value;
  const { Environment } = await new LambdaClient(aws).send(
    new GetFunctionConfigurationCommand({ FunctionName: nameOf(naming, puller) }),
  );
  const address = addressOf('pulls', owner, (name) => Environment?.Variables?.[name] ?? '{}');
  const [, , , region, account] = naming.machineArn.split(':');
  const compare = `Check that this function exists, and that \`apps\` in ${owner} has ${naming.prefix} in ${account} and ${region}.`;
  if (error) return failed(`${address} gave no answer: ${error}`, compare);
  if (refused)
    return failed(`${address} refuses ${refused.join(', ')}.`, `Have ${owner} share each. ${compare}`);
  return ok(`${address} answered, with ${counted(pending, 'event')} still to read.`);
}

/** The owner cannot call in the reader's name, so this shows whom the feed admits, for the two teams to compare. */
async function checkShare({ aws, naming, arn }: Stage, reader: string): Promise<Verdict> {
  const ResourceArn = arn('lambda', `function:${nameOf(naming, feedFunctionOf(reader))}`);
  const answer = await new LambdaClient(aws)
    .send(new GetResourcePolicyCommand({ ResourceArn }))
    .catch(ignoring('ResourceNotFoundException'));
  const statements: { Effect: string; Condition?: { ArnLike?: Record<string, string> } }[] =
    JSON.parse(answer?.Policy ?? '{}').Statement ?? [];
  const admitted = statements
    .filter(({ Effect }) => Effect === 'Allow')
    .map(({ Condition }) => Condition?.ArnLike?.['aws:PrincipalArn']);
  const deniesOthers = statements.some(({ Effect }) => Effect === 'Deny');
  if (admitted.length === 1 && admitted[0] && deniesOthers) return ok(`Its feed admits ${admitted[0]}.`);
  return failed(
    `${ResourceArn} does not have the policy that admits ${reader} alone.`,
    "It was changed outside the stack. Find the change with the stack's drift detection, and undo it.",
  );
}
