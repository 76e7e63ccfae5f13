// Tries what Baton assumes of an EventBridge rule whose target is a FIFO queue, with a temporary rule like a worker's.
import {
  DeleteRuleCommand,
  EventBridgeClient,
  PutEventsCommand,
  PutRuleCommand,
  PutTargetsCommand,
  RemoveTargetsCommand,
} from '@aws-sdk/client-eventbridge';
import { SendMessageCommand } from '@aws-sdk/client-sqs';
import { encode, forRule, RULE_PATHS } from '../../targets/aws/messages.ts';
import { nameOf } from '../../targets/aws/naming.ts';
import { checking, type Finding, failed, ok, type Verdict, warning } from './finding.ts';
import type { Arrived, Inbox } from './inbox.ts';
import type { Stage } from './stage.ts';

/** No rule of Baton's matches this source. */
const SOURCE = 'baton-doctor';

const GROUP = 'from-a-rule';

/** A wake-up travels in one of two forms, by its key. A rule might reorder the fields of either, or escape it anew. */
const WAKES = ['ordinary a/b <c>&', 'unusual "é" 注 😀'].map((key) =>
  forRule(Object.assign({ kind: GROUP }, { stream: 'doctor', key, sequence: 1, last: 2, commit: 1 })),
);

/** A new rule misses the events of its first moments, so the event is put again at this interval. */
const REPEAT_SECONDS = 2;

const DIRECT = "Deploy with fanOut: 'direct'.";

export async function checkRule(stage: Stage, inbox: Inbox, bus: string): Promise<Finding[]> {
  let arrived: Arrived | undefined;
  const delivery = await checking('rule delivery', async () => {
    arrived = await throughRule(stage, inbox, bus);
    if (arrived) return ok('A rule delivered to an encrypted FIFO queue.');
    return failed(
      `A rule delivered nothing to an encrypted FIFO queue in ${stage.seconds} seconds.`,
      `A new rule can be slow to start, so try a longer --timeout. If the stage has a key of its own, let events.amazonaws.com use it. Otherwise: ${DIRECT}`,
    );
  });
  const first = arrived;
  if (!first || stage.app.needs.fanOut === 'direct') return [delivery];
  return [
    delivery,
    { check: 'message group', ...groupVerdict(first) },
    await checking('duplicate wake-up', () => checkDuplicate(stage, inbox)),
  ];
}

async function throughRule(
  { aws, naming, seconds }: Stage,
  inbox: Inbox,
  EventBusName: string,
): Promise<Arrived | undefined> {
  const client = new EventBridgeClient(aws);
  const Rule = nameOf(naming, inbox.id);
  const EventPattern = JSON.stringify({ source: [SOURCE], 'detail-type': [inbox.id] });
  await client.send(new PutRuleCommand({ Name: Rule, EventBusName, EventPattern }));
  try {
    const target = {
      Id: 'queue',
      Arn: inbox.arn,
      InputPath: RULE_PATHS.message,
      SqsParameters: { MessageGroupId: RULE_PATHS.group },
    };
    const { FailedEntries } = await client.send(
      new PutTargetsCommand({ Rule, EventBusName, Targets: [target] }),
    );
    if (FailedEntries?.[0]) throw new Error(FailedEntries[0].ErrorMessage);
    const Entries = WAKES.map((wake) => ({
      EventBusName,
      Source: SOURCE,
      DetailType: inbox.id,
      Detail: JSON.stringify({ baton: { group: GROUP, wake } }),
    }));
    for (let waited = 0; waited < seconds; waited += REPEAT_SECONDS) {
      await client.send(new PutEventsCommand({ Entries }));
      const arrived =
        (await inbox.receive('ordinary', REPEAT_SECONDS)) && (await inbox.receive('unusual', REPEAT_SECONDS));
      if (arrived) return arrived;
    }
    return undefined;
  } finally {
    await client.send(new RemoveTargetsCommand({ Rule, EventBusName, Ids: ['queue'] }));
    await client.send(new DeleteRuleCommand({ Name: Rule, EventBusName }));
  }
}

function groupVerdict({ group }: Arrived): Verdict {
  if (group === GROUP) return ok("The rule took the message's group from the event.");
  return warning(
    `The rule gave the message the group "${group}", so all keys share that group. Nothing is lost, but it is slow.`,
    DIRECT,
  );
}

/** Sends the writer's copies of the rule's wake-ups. A group keeps its order, so a copy would come before the marker. */
async function checkDuplicate({ seconds }: Stage, inbox: Inbox): Promise<Verdict> {
  const marker = 'after-the-copy';
  for (const message of [...WAKES, { kind: marker }])
    await inbox.client.send(
      new SendMessageCommand({
        QueueUrl: inbox.QueueUrl,
        MessageGroupId: GROUP,
        MessageBody: encode(message),
      }),
    );
  if (!(await inbox.receive(marker, seconds)))
    throw new Error('A message that was sent to the queue did not arrive.');
  const copies = inbox.arrived.filter(({ body }) => body.includes(GROUP));
  if (copies.length === WAKES.length)
    return ok("The queue takes the writer's wake-up and the rule's for one message.");
  return warning(
    `The queue kept both the writer's wake-up and the rule's, which was ${copies[0]?.body}. Nothing is handled twice, but workers are invoked twice.`,
    DIRECT,
  );
}
