import { Duration } from 'aws-cdk-lib';
import {
  Alarm,
  ComparisonOperator,
  type IMetric,
  MathExpression,
  Metric,
  TreatMissingData,
} from 'aws-cdk-lib/aws-cloudwatch';
import type { Construct } from 'constructs';
import { METRIC_NAMESPACE, type MetricName } from '../aws/monitor.ts';
import { type Naming, nameOf } from '../aws/naming.ts';
import { arn, type Stage } from './stage.ts';

const period = Duration.minutes(1);

export function topicName(naming: Naming): string {
  return nameOf(naming, 'platform.alarms');
}

export function queueMetric(QueueName: string, metricName: string, statistic = 'Maximum'): Metric {
  return new Metric({ namespace: 'AWS/SQS', metricName, dimensionsMap: { QueueName }, statistic, period });
}

export function functionMetric(naming: Naming, id: string, metricName: string, statistic = 'Sum'): Metric {
  return new Metric({
    namespace: 'AWS/Lambda',
    metricName,
    dimensionsMap: { FunctionName: nameOf(naming, id) },
    statistic,
    period,
  });
}

export function ownMetric({ prefix }: Naming, metricName: MetricName): Metric {
  return new Metric({
    namespace: METRIC_NAMESPACE,
    metricName,
    dimensionsMap: { Stage: prefix },
    statistic: 'Maximum',
    period,
  });
}

/** Messages in a dead-letter queue, and those that were drained from it too quickly to be seen there. */
export function deadLettersIn(queue: string): IMetric {
  return new MathExpression({
    expression: 'FILL(waiting, 0) + FILL(drained, 0)',
    usingMetrics: {
      waiting: queueMetric(queue, 'ApproximateNumberOfMessagesVisible'),
      drained: queueMetric(queue, 'NumberOfMessagesReceived', 'Sum'),
    },
    label: 'Dead letters',
    period,
  });
}

export interface AlarmSpec {
  /** What the alarm watches, and what is wrong with it. Together they make the alarm's name. */
  readonly subject: string;
  readonly fault: string;
  readonly metric: IMetric;
  /** Default: 0. */
  readonly above?: number;
  /** Makes the alarm go off when the metric is silent, and not when it is above a threshold. */
  readonly onSilence?: boolean;
  /** For how many minutes in a row. Default: 1. */
  readonly minutes?: number;
  /** What it means, and what to do. */
  readonly advice: string;
}

/** Creates an alarm that notifies the stage's topic. */
export function createAlarm(
  scope: Construct,
  { naming }: Stage,
  { subject, fault, metric, above = 0, onSilence, minutes = 1, advice }: AlarmSpec,
): Alarm {
  const alarm = new Alarm(scope, fault, {
    alarmName: `${naming.prefix} ${subject} ${fault}`,
    alarmDescription: advice,
    metric,
    evaluationPeriods: minutes,
    ...(onSilence
      ? {
          threshold: 1,
          comparisonOperator: ComparisonOperator.LESS_THAN_THRESHOLD,
          treatMissingData: TreatMissingData.BREACHING,
        }
      : {
          threshold: above,
          comparisonOperator: ComparisonOperator.GREATER_THAN_THRESHOLD,
          treatMissingData: TreatMissingData.NOT_BREACHING,
        }),
  });
  alarm.addAlarmAction({ bind: () => ({ alarmActionArn: arn('sns', topicName(naming)) }) });
  return alarm;
}
