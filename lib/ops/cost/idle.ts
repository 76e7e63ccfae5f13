import type { Plan } from '../../core/runtime/index.ts';
import { dollars, PRICES } from './prices.ts';

export const MONTH_SECONDS = 730 * 3600;

/** Dollars a month. */
const MONITORING = { alarmMetric: 0.1, customMetric: 0.3, dashboard: 3 };

/** Lambda keeps two long polls open on an idle queue, and five if its concurrency is capped. Each lasts 20 seconds. */
const POLLERS = { plain: 2, capped: 5, seconds: 20 };

/** The resources in the stacks that are billed by the month. A test compares these counts with the templates. */
export function monthlyResources({ functions }: Plan): {
  polledQueues: number;
  cappedQueues: number;
  alarmMetrics: number;
} {
  return {
    polledQueues: 2 * functions.length + 2,
    cappedQueues: functions.filter(({ settings }) => settings.concurrency !== undefined).length,
    alarmMetrics: 3 * functions.length + 9,
  };
}

/** Dollars a month with no traffic at all. */
export function idleDollars(plan: Plan): { polling: number; monitoring: number } {
  const { polledQueues, cappedQueues, alarmMetrics } = monthlyResources(plan);
  const pollers = polledQueues * POLLERS.plain + cappedQueues * (POLLERS.capped - POLLERS.plain);
  const incidentCounts = dollars({ invocations: 1, readUnits: 0.5 }) * (MONTH_SECONDS / 60);
  return {
    polling: (((pollers * MONTH_SECONDS) / POLLERS.seconds) * PRICES.queueRequests) / 1e6,
    monitoring:
      alarmMetrics * MONITORING.alarmMetric + MONITORING.customMetric + MONITORING.dashboard + incidentCounts,
  };
}
