import { Duration } from 'aws-cdk-lib';
import {
  Alarm,
  type CfnAlarm,
  ComparisonOperator,
  type IMetric,
  MathExpression,
  Metric,
  TreatMissingData,
} from 'aws-cdk-lib/aws-cloudwatch';
import type { Construct } from 'constructs';
import { type FaultMetricName, METRIC_NAMESPACE, type MetricName } from '../../aws/monitor.ts';
import { type Naming, nameOf, topicName } from '../../aws/naming.ts';
import { arn, type Stage } from '../stage.ts';

const period = Duration.minutes(1);

/** A new alarm on silence waits this long for its first data, since a new stage has none. */
const WARM_UP_MINUTES = 30;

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

/** Metric math takes a missing value as 0, so none of these needs FILL, which would hide data that comes late. */
export function expression(text: string, usingMetrics: Record<string, IMetric> = {}): IMetric {
  return new MathExpression({ expression: text, usingMetrics, period });
}

/** One series for each subscriber that has this fault. An alarm on it notifies for each, and names it. */
export function faultsBySubscriber({ prefix }: Naming, name: FaultMetricName): IMetric {
  return expression(
    `SELECT SUM("${name}") FROM SCHEMA("${METRIC_NAMESPACE}", "Stage", "Subscriber") WHERE "Stage" = '${prefix}' GROUP BY "Subscriber" ORDER BY MAX() DESC`,
  );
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
  /** In how many minutes the condition must hold. Default: 1. */
  readonly minutes?: number;
  /** Among how many of the latest minutes. A metric can come minutes late, so a sparse one needs several. */
  readonly within: number;
  /** What it means, and what to do. */
  readonly advice: string;
}

/** Creates an alarm that notifies the stage's topic. */
export function createAlarm(
  scope: Construct,
  { naming }: Stage,
  { subject, fault, metric, above = 0, onSilence, minutes = 1, within, advice }: AlarmSpec,
): Alarm {
  const alarm = new Alarm(scope, fault, {
    alarmName: `${naming.prefix} ${subject} ${fault}`,
    alarmDescription: advice,
    metric,
    datapointsToAlarm: minutes,
    evaluationPeriods: within,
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
  if (onSilence)
    (alarm.node.defaultChild as CfnAlarm).warmUpConfiguration = {
      warmUpPeriodDurationInMinutes: WARM_UP_MINUTES,
    };
  alarm.addAlarmAction({ bind: () => ({ alarmActionArn: arn('sns', topicName(naming)) }) });
  return alarm;
}
