import { fileURLToPath } from 'node:url';
import { apiOf } from '../../../lib/compose/routes.ts';
import type { AslFlow } from '../../../lib/core/ports/state-machine.ts';
import { startEmbedded } from '../../../lib/targets/embedded/embedded.ts';
import { loadApp } from '../../../lib/toolchain/load-app.ts';

const RUNS = 200;
const order = {
  customerId: 'c1',
  email: 'c1@example.com',
  items: [{ sku: 'tea', quantity: 1 }],
  card: 'tok_ok',
};
const trade = (shares: number) => ({
  tradeId: `t${shares}`,
  account: 'A1',
  side: 'BUY',
  symbol: 'MSFT',
  shares,
});

async function startShop() {
  const embedded = await startEmbedded(
    await loadApp(fileURLToPath(new URL('../../../lambdas', import.meta.url))),
  );
  const api = apiOf(embedded);
  async function call(path: string, body?: unknown) {
    const init = body === undefined ? {} : { method: 'POST', body: JSON.stringify(body) };
    const response = await api(new Request(`http://127.0.0.1${path}`, init), { actor: 'bench' });
    await embedded.idle();
    return response.json();
  }
  await call('/commands/AddProduct', { sku: 'tea', priceCents: 450, stock: 1000 });
  return { ...embedded, call };
}

/** The Parallel states that hold any of these states. */
function parallelsAround({ States }: AslFlow, entered: readonly string[]): number {
  const branches = Object.values(States).flatMap(({ Branches }) => (Branches ? [Branches] : []));
  return branches
    .filter((all) => all.some(({ StartAt }) => entered.includes(StartAt)))
    .reduce(
      (count, all) => all.reduce((sum, branch) => sum + parallelsAround(branch, entered), count + 1),
      0,
    );
}

/**
 * Runs each reference workflow's happy path, and counts as Step Functions bills: each state entered, and the start
 * and the end. The budget is one for each step that sends commands, one for each parallel block, and three.
 */
export async function transitionsOf(): Promise<Record<string, { transitions: number; budget: number }>> {
  const { runtime, plan, call, close } = await startShop();
  const tasks = [];
  const { send } = runtime.queues;
  runtime.queues.send = (wakeups) => {
    tasks.push(...wakeups.filter(({ message }) => message.kind === 'task'));
    return send(wakeups);
  };
  await call('/commands/PlaceManagedOrder', order);
  await call('/commands/SubmitTrade', trade(50_000));
  await call('/commands/SubmitTrade', trade(500_000));
  await call(`/tasks/${(await call('/tasks')).tasks[0].id}`, { approved: true });

  const counts = {};
  for (const name of ['order', 'checked-trade', 'approved-trade']) {
    const [{ key }] = (await call(`/workflows/${name}/runs?status=succeeded`)).runs;
    const { steps } = await call(`/workflows/${name}/runs/${key}`);
    const { id } = plan.nodes.find((node) => node.kind === 'workflow' && node.name === name);
    const entered = tasks.filter(({ queue }) => queue === id).map(({ message }) => message.state);
    const parallels = parallelsAround(
      plan.machines.find(({ watcher }) => watcher === id).definition,
      entered,
    );
    const commands = steps.filter(({ kind }) => kind === 'send' || kind === 'each').length;
    counts[name] = { transitions: entered.length + parallels + 2, budget: commands + parallels + 3 };
  }
  await close();
  return counts;
}

export default async function (): Promise<Record<string, number | string>> {
  const figures = {};
  for (const [name, { transitions, budget }] of Object.entries(await transitionsOf())) {
    figures[`${name}: transitions`] = transitions;
    figures[`${name}: transition budget`] = budget;
  }
  const { call, close } = await startShop();
  const start = performance.now();
  await Promise.all(Array.from({ length: RUNS }, () => call('/commands/PlaceManagedOrder', order)));
  const seconds = (performance.now() - start) / 1000;
  const { runs } = await call('/workflows/order/runs?status=succeeded&limit=1000');
  await close();
  if (runs.length !== RUNS) throw new Error(`${runs.length} of ${RUNS} orders succeeded`);
  return { ...figures, [`managed orders a second (${RUNS} at once, in memory)`]: Math.round(RUNS / seconds) };
}
