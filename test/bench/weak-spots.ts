import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { decodeContent } from '../../lib/core/log/entries.ts';
import { estimate } from '../../lib/ops/cost/estimate.ts';
import { dollars, scaled, total } from '../../lib/ops/cost/prices.ts';
import { itemOf } from '../../lib/targets/aws/attributes.ts';
import { buildBaton } from './baton.ts';
import { cluster } from './cluster.ts';
import { dataFor } from './contenders.ts';
import { postEvent } from './lambda.ts';
import { standIn } from './stand-in/server.ts';
import { timed } from './statistics.ts';

const hop = join(import.meta.dirname, 'apps/hop');

async function withCluster(folder: string, delayMs: number, work) {
  const aws = await standIn(delayMs);
  const built = await buildBaton(folder, 'direct');
  const app = await cluster(aws, built);
  try {
    return await work(app, aws, built.plan);
  } finally {
    await app.stop();
    aws.close();
  }
}

function per(count: number, meters) {
  const sum = (field: string) => meters.reduce((all, meter) => all + meter[field], 0) / count;
  const usage = scaled(total(...meters), 1 / count);
  const { writeUnits, readUnits } = usage;
  return {
    calls: sum('calls'),
    writeUnits,
    readUnits,
    failedWrites: sum('failedWrites'),
    dollarsPerMillion: dollars(usage) * 1e6,
  };
}

/** The events and commands in the store by type, and the number of logs that they are in. */
function stored(aws) {
  const counts = {};
  const sizes = [];
  let keys = 0;
  for (const [name, items] of aws.partitions) {
    if (!name.startsWith('baton/log#')) continue;
    if (items.length > 0 && !name.split('#')[1].includes(':')) keys++;
    for (const { type, data } of items.flatMap((item) =>
      Object.values(decodeContent(itemOf(item).payload)).flat(),
    )) {
      counts[type] = (counts[type] ?? 0) + 1;
      sizes.push(JSON.stringify(data).length);
    }
  }
  return { counts, keys, bytes: sizes.reduce((a, b) => a + b, 0) / sizes.length };
}

/** What `baton cost` says of the traffic that was stored since `before`, as a share of what was counted. */
function estimated(plan, aws, meters, before = { counts: {}, keys: 0 }) {
  const { counts, keys, bytes } = stored(aws);
  const perSecond = Object.fromEntries(
    Object.entries(counts).map(([type, count]) => [type, count - (before.counts[type] ?? 0)]),
  );
  const { usage } = estimate(plan, {
    perSecond,
    newKeysPerSecond: keys - before.keys,
    dataBytes: bytes,
    batchSize: 10,
  });
  // Time is left out: it is not exact, and it is a small part of the bill.
  const billed = (used) => dollars({ ...used, gbSeconds: 0 });
  return { estimatedOverCounted: billed(usage) / billed(total(...meters)) };
}

/** So many subscribers that all emit into the log they read. Figures are for each handled event. */
export async function subscribersOnOneLog(
  subscribers: number,
  { delayMs = 5, events = 100, view = false } = {},
) {
  const folder = mkdtempSync(join(tmpdir(), 'baton-'));
  mkdirSync(join(folder, 'hop'));
  for (let n = 0; n < subscribers; n++) {
    writeFileSync(
      join(folder, `hop/worker-${n}.mts`),
      `export { default } from ${JSON.stringify(join(hop, 'hop/worker.ts'))};`,
    );
  }
  if (view)
    writeFileSync(
      join(folder, 'hop/tally.mts'),
      `export { default } from ${JSON.stringify(join(hop, '../tally.ts'))};`,
    );
  return withCluster(folder, delayMs, async (app, aws, plan) => {
    for (let n = 0; n < events; n++)
      await app.request(postEvent('/events', { type: 'Requested', data: dataFor(`key-${n}`) }));
    await app.drain();
    if (stored(aws).counts.Handled !== events * subscribers)
      throw new Error('Not every event was handled once');
    const used = app.read();
    const workers = Object.keys(used).filter((id) => id.startsWith('hop.'));
    return {
      ...per(
        events * subscribers,
        workers.map((id) => used[id]),
      ),
      ...estimated(plan, aws, Object.values(used)),
    };
  }).finally(() => rmSync(folder, { recursive: true }));
}

/** The reference app's broker flow with its views. Figures are for each order. */
export function orderFlow({ orders, products, delayMs = 5 }) {
  return withCluster(join(import.meta.dirname, '../../lambdas'), delayMs, async (app, aws, plan) => {
    const send = (name: string, data) => app.request(postEvent('/commands/{name}', data, { name }, 'wait=0'));
    await app.drain();
    for (let n = 0; n < products; n++)
      await send('AddProduct', { sku: `sku-${n}`, priceCents: 450, stock: 1000 });
    await app.drain();
    app.read();
    const before = stored(aws);
    for (let n = 0; n < orders; n++) {
      await send('PlaceOrder', {
        customerId: `c${n}`,
        email: `c${n}@example.com`,
        items: [{ sku: `sku-${n % products}`, quantity: 1 }],
        card: 'tok_ok',
      });
    }
    await app.drain();
    const { OrderShipped, InventoryUpdated } = stored(aws).counts;
    if (OrderShipped !== orders || InventoryUpdated !== orders)
      throw new Error('Not every order went through once');
    const used = app.read();
    return {
      wholeFlow: {
        ...per(orders, Object.values(used)),
        ...estimated(plan, aws, Object.values(used), before),
      },
      aggregate: per(orders, [used['orders.product']]),
      stock: per(orders, [used['orders.inventory'], used['orders.product']]),
    };
  });
}

/** Publishers in separate functions, all on one key. One that is told to slow down sends again. Figures are for each event. */
function racingPublishers(publishers: number, { batch = 1, requests = 40 } = {}) {
  return withCluster(hop, 5, async (app) => {
    const body = Array(batch).fill({ type: 'Requested', data: dataFor('hot') });
    const all = (work) => Promise.all(Array.from({ length: publishers }, (_, instance) => work(instance)));
    await all((instance) =>
      app.request(postEvent('/events', { type: 'Requested', data: dataFor(`warm-${instance}`) }), instance),
    );
    app.read();
    let refused = 0;
    const ms = await timed(() =>
      all(async (instance) => {
        for (let sent = 0; sent < requests; ) {
          const { statusCode } = await app.request(postEvent('/events', body), instance);
          if (statusCode === 202) sent++;
          else if (statusCode !== 429 || ++refused > 100 * requests)
            throw new Error(`The API answered ${statusCode}`);
        }
      }),
    );
    const events = publishers * requests * batch;
    return {
      ...per(events, [app.read()['platform.api']]),
      eventsPerSecond: events / (ms / 1000),
      answered429: refused / (publishers * requests),
    };
  });
}

export async function measureWeakSpots() {
  const { wholeFlow, aggregate } = await orderFlow({ orders: 100, products: 100 });
  return {
    '1 subscriber': await subscribersOnOneLog(1),
    '1 subscriber and a view of its state': await subscribersOnOneLog(1, { view: true }),
    'a command to an aggregate': aggregate,
    '3 subscribers': await subscribersOnOneLog(3),
    '10 subscribers': await subscribersOnOneLog(10),
    'whole order flow': wholeFlow,
    '200 orders, one product': (await orderFlow({ orders: 200, products: 1 })).stock,
    'hot key, 1 publisher': await racingPublishers(1),
    'hot key, 8 publishers': await racingPublishers(8),
    'hot key, batches of 100': await racingPublishers(1, { batch: 100 }),
  };
}
