import { expect, it } from 'vitest';
import { planApp } from '../../../lib/compose/plan.ts';
import { declaredIn, monthlyBill } from '../../../lib/ops/cost/bill.ts';
import { estimate } from '../../../lib/ops/cost/estimate.ts';
import { referenceApp } from '../../support/run.ts';

const app = await referenceApp();
const plan = planApp(app);
const QUIET = { perSecond: {}, newKeysPerSecond: 0, dataBytes: 500, batchSize: 1 };
const used = (traffic, quota: string) =>
  monthlyBill(plan, { ...QUIET, ...traffic }).quotas.find((one) => one.quota === quota).used;

it('an idle long poll costs a function of 1 GB all month, and its reads', () => {
  const { services } = monthlyBill(plan, { ...QUIET, longPolls: 1 });
  expect(services.Lambda).toBeCloseTo(35.1, 0);
  expect(services.DynamoDB).toBeGreaterThan(0.65);
  expect(used({ longPolls: 150 }, 'Requests that wait at once')).toBe(150);
});

it('a request that waits for a slow reply is billed, and holds a slot', () => {
  const traffic = (replyMs) => ({ ...QUIET, perSecond: { PlaceOrder: 40 }, replyMs });
  const [quick, slow] = [100, 2100].map((ms) => estimate(plan, traffic(ms)).usage);
  expect(slow.gbSeconds - quick.gbSeconds).toBeCloseTo(80);
  expect([100, 2100].map((ms) => used(traffic(ms), 'Requests that wait at once'))).toEqual([0, 64]);
});

it("each of a view's indexes adds its writes", () => {
  const { indexes } = declaredIn(app);
  const [id, count] = Object.entries(indexes).find(([, count]) => count > 0);
  const traffic = { ...QUIET, perSecond: { [plan.wiring.subscribers[id].on[0]]: 10 } };
  const withIndexes = { ...traffic, indexes: { [id]: count } };
  // A row of one log is taken to move in every other write, and a move is two units.
  expect(estimate(plan, withIndexes).usage.indexUnits).toBe(10 * count);
  expect(monthlyBill(plan, withIndexes).total - monthlyBill(plan, traffic).total).toBeCloseTo(
    10 * count * 2.628 * 0.625,
  );
});

it("counts Step Functions' starts, task answers and open executions", () => {
  const traffic = { perSecond: { ManagedOrderPlaced: 100 }, runSeconds: 86_400, ...declaredIn(app) };
  expect(monthlyBill(plan, { ...QUIET, ...traffic }).services['Step Functions']).toBeGreaterThan(0);
  expect(used(traffic, 'Step Functions starts')).toBe(100);
  expect(used(traffic, 'Step Functions task answers')).toBeGreaterThan(100);
  expect(monthlyBill(plan, { ...QUIET, ...traffic }).quotas[0]).toMatchObject({
    quota: 'Step Functions open executions',
    used: 8_640_000,
  });
});
