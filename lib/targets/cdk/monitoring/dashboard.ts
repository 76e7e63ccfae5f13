import { Aws } from 'aws-cdk-lib';
import { Dashboard, GraphWidget, type IMetric, LogQueryWidget, Metric } from 'aws-cdk-lib/aws-cloudwatch';
import type { Construct } from 'constructs';
import { feedFunctionOf } from '../../aws/links.ts';
import { platform, queueName } from '../../aws/naming.ts';
import { logGroupName, type Stage } from '../stage.ts';
import { faultsBySubscriber, functionMetric, ownMetric, queueMetric } from './alarms.ts';

/** From top to bottom: whether anything is stuck, where, and why. */
export function createDashboard(
  scope: Construct,
  { naming, plan }: Stage,
  apiMetrics: readonly IMetric[],
): Dashboard {
  const graph = (title: string, left: readonly IMetric[]): GraphWidget =>
    new GraphWidget({ title, left: [...left], width: 8, leftYAxis: { min: 0, showUnits: false } });
  const ids = plan.functions.map(({ id }) => id);
  const allIds = [
    ...ids,
    platform.relay,
    platform.api,
    platform.viewsApi,
    ...plan.httpFunctions.map(({ id }) => id),
    ...(plan.feeds ?? []).map(({ reader }) => feedFunctionOf(reader)),
    platform.timers,
    platform.deadLetters,
  ];
  const each = (list: readonly string[], metricOf: (id: string) => Metric): Metric[] =>
    list.map((id) => metricOf(id).with({ label: id }));
  const table = (metricName: string): Metric =>
    new Metric({
      namespace: 'AWS/DynamoDB',
      metricName,
      dimensionsMap: { TableName: naming.table },
      statistic: 'Sum',
    });
  const received = (queue: string): Metric => queueMetric(queue, 'NumberOfMessagesReceived', 'Sum');
  return new Dashboard(scope, 'Dashboard', {
    // Dashboards are global, and a stage may be in several regions.
    dashboardName: `${naming.prefix}-${Aws.REGION}`,
    widgets: [
      [
        graph('Open incidents', [ownMetric(naming, 'OpenIncidents')]),
        graph(
          'Oldest pending work (seconds)',
          each(ids, (id) => queueMetric(queueName(naming, id), 'ApproximateAgeOfOldestMessage')),
        ),
        graph('Relay behind the table (ms)', [
          functionMetric(naming, platform.relay, 'IteratorAge', 'Maximum'),
        ]),
      ],
      [
        graph('Dead letters', [faultsBySubscriber(naming, 'DeadLetters')]),
        graph(
          'Crashes',
          each(allIds, (id) => functionMetric(naming, id, 'Errors')),
        ),
        graph(
          'Throttles',
          each(allIds, (id) => functionMetric(naming, id, 'Throttles')),
        ),
      ],
      [
        graph(
          'Wake-ups',
          each(ids, (id) => received(queueName(naming, id))),
        ),
        graph('API', apiMetrics),
        graph(
          'Table',
          [
            'ConsumedWriteCapacityUnits',
            'ConsumedReadCapacityUnits',
            'WriteThrottleEvents',
            'ReadThrottleEvents',
          ].map(table),
        ),
      ],
      [
        new LogQueryWidget({
          title: 'Failures',
          logGroupNames: [logGroupName(naming)],
          queryLines: [
            'filter ispresent(what)',
            'fields @timestamp, what, subscriber, error, correlationId, message',
            'sort @timestamp desc',
            'limit 100',
          ],
          width: 24,
        }),
      ],
    ],
  });
}
