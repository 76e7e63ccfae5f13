import type { IMetric } from 'aws-cdk-lib/aws-cloudwatch';
import type { Construct, IDependable } from 'constructs';
import { platform } from '../../aws/naming.ts';
import { RECEIVES } from '../queue.ts';
import type { Stage } from '../stage.ts';
import {
  type AlarmSpec,
  createAlarm,
  expression,
  faultsBySubscriber,
  functionMetric,
  ownMetric,
} from './alarms.ts';

/** The alarms of a stage. Their number does not grow with the app. `heartbeat` is what starts the metrics function. */
export function createStageAlarms(
  scope: Construct,
  stage: Stage,
  serverErrors: IMetric,
  heartbeat: IDependable,
): void {
  for (const spec of [...deliveryAlarms(stage), ...platformAlarms(stage, serverErrors)]) {
    const alarm = createAlarm(scope, stage, spec);
    if (spec.onSilence) alarm.node.addDependency(heartbeat);
  }
}

function deliveryAlarms({ naming, plan }: Stage): AlarmSpec[] {
  const literalGroups: AlarmSpec = {
    subject: 'platform',
    fault: 'literal-message-group',
    metric: ownMetric(naming, 'LiteralMessageGroups'),
    within: 5,
    advice:
      "Rules pass the path of the message group as text, so all keys share one group. Nothing is lost or reordered, but it is slow. Deploy with fanOut: 'direct'.",
  };
  const remotesBehind: AlarmSpec = {
    subject: 'remotes',
    fault: 'behind',
    metric: faultsBySubscriber(naming, 'Behind'),
    within: 5,
    advice:
      'This stage is not keeping up with the app that the subscriber is named after. That app may be down, or one of the two has the wrong entry in `apps`. Run `baton doctor`.',
  };
  return [
    {
      subject: 'subscribers',
      fault: 'late',
      metric: faultsBySubscriber(naming, 'Late'),
      within: 15,
      advice:
        'Work of this subscriber has waited too long. Look for throttles, errors, too low a concurrency, or a disabled event source mapping.',
    },
    {
      subject: 'subscribers',
      fault: 'dead-letters',
      metric: faultsBySubscriber(naming, 'DeadLetters'),
      // A message that keeps failing comes back in less time than this, so the alarm stays on.
      within: 30,
      advice: `This subscriber crashed or was throttled ${RECEIVES} times on a message, or a delivery to it was given up. Baton tries again; the log has the cause.`,
    },
    {
      subject: 'platform',
      fault: 'events-dropped',
      // EventBridge publishes this metric by rule, and only when it is not zero. A query cannot select by prefix.
      metric: expression(
        'SELECT SUM("InvocationsFailedToBeSentToDlq") FROM "AWS/Events" GROUP BY "RuleName" ORDER BY MAX() DESC',
      ),
      within: 15,
      advice: `This rule reached neither its target nor its dead-letter queue. If its name starts with ${naming.prefix}_, check the queues' policies and key, and run \`baton reconcile\`.`,
    },
    {
      subject: platform.relay,
      fault: 'silent',
      metric: functionMetric(naming, platform.relay, 'Invocations'),
      onSilence: true,
      minutes: 10,
      within: 10,
      advice:
        "Not even the heartbeat reaches the relay, so nothing is delivered. Check its event source mapping and the table's stream.",
    },
    ...(plan.wiring.fanOut === 'bus' ? [literalGroups] : []),
    ...(plan.remotes?.length ? [remotesBehind] : []),
  ];
}

function platformAlarms({ naming }: Stage, serverErrors: IMetric): AlarmSpec[] {
  const subject = 'platform';
  // These share the account's concurrency with the subscribers, whose own throttles end as dead letters or late work.
  const throttles = Object.fromEntries(
    (['api', 'relay', 'timers', 'metrics'] as const).map((name) => [
      name,
      functionMetric(naming, platform[name], 'Throttles'),
    ]),
  );
  return [
    {
      subject,
      fault: 'open-incidents',
      metric: ownMetric(naming, 'OpenIncidents'),
      // It is published every minute, so the latest value is enough, and the alarm ends with the last incident.
      within: 1,
      advice: 'An event waits for a person, and later events of its key wait with it. See `baton incidents`.',
    },
    {
      subject,
      fault: 'incidents-not-counted',
      metric: expression('runs - errors', {
        runs: functionMetric(naming, platform.metrics, 'Invocations'),
        errors: functionMetric(naming, platform.metrics, 'Errors'),
      }),
      onSilence: true,
      minutes: 10,
      within: 10,
      advice:
        'The function that counts incidents and watches the queues fails or does not run, so their alarms cannot go off. The log has the cause.',
    },
    {
      subject,
      fault: 'api-errors',
      metric: serverErrors,
      minutes: 3,
      within: 5,
      advice: 'The API keeps answering 5xx. The log has the cause, under `request-failed`.',
    },
    {
      subject,
      fault: 'lambda-throttles',
      metric: expression(Object.keys(throttles).join(' + '), throttles),
      minutes: 3,
      within: 10,
      advice:
        'Lambda keeps refusing invocations. Ask for more concurrent executions, or find on the dashboard what uses them.',
    },
    {
      subject,
      fault: 'table-throttles',
      // Unlike the counts of throttle events, this metric covers the table and its indexes together.
      metric: expression(
        `SELECT SUM("ThrottledRequests") FROM SCHEMA("AWS/DynamoDB", "Operation", "TableName") WHERE "TableName" = '${naming.table}'`,
      ),
      minutes: 3,
      within: 10,
      advice:
        "DynamoDB keeps throttling the table or one of its indexes. Look for a key that is too busy, and check the table's quota.",
    },
  ];
}
