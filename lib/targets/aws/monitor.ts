import type { Monitor } from '../../core/ports/ports.ts';
import { printable } from '../../core/ports/printable.ts';
import type { Naming } from './naming.ts';

export const METRIC_NAMESPACE = 'Baton';

/** Baton's own metrics. Each has the one dimension `Stage`. */
export type MetricName = 'OpenIncidents' | 'LiteralMessageGroups';

/** Writes to stdout directly, because Lambda wraps the output of `console` in a record of its own. */
function log(line: object): void {
  process.stdout.write(`${printable(JSON.stringify(line))}\n`);
}

export const logMonitor: Monitor = {
  report: (what, fields) =>
    log({
      timestamp: new Date().toISOString(),
      level: 'ERROR',
      what,
      function: process.env.AWS_LAMBDA_FUNCTION_NAME,
      ...fields,
    }),
};

/** Writes a line in CloudWatch's embedded metric format, which needs neither a call nor a grant. */
export function emitMetric({ prefix }: Pick<Naming, 'prefix'>, Name: MetricName, value: number): void {
  const directive = {
    Namespace: METRIC_NAMESPACE,
    Dimensions: [['Stage']],
    Metrics: [{ Name, Unit: 'Count' }],
  };
  log({ _aws: { Timestamp: Date.now(), CloudWatchMetrics: [directive] }, Stage: prefix, [Name]: value });
}
