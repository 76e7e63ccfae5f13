import { domain, processor } from 'baton-events';
import { spec } from 'baton-events/testing';
import { describe, expect, it } from 'vitest';
import * as z from 'zod/mini';
import * as managed from '../../lambdas/orders/managed/messages.ts';
import orderWorkflow from '../../lambdas/orders/managed/order.ts';
import {
  AdjustStock,
  EmailSent,
  InventoryUpdated,
  OrderCreated,
  PaymentDenied,
  PlaceOrder,
  ProductAdded,
  ReorderStock,
  StockReordered,
} from '../../lambdas/orders/messages.ts';
import payment from '../../lambdas/orders/payment.ts';
import placement from '../../lambdas/orders/placement.ts';
import product from '../../lambdas/orders/product.ts';
import emailAnalysis from '../../lambdas/orders/views/email-analysis.ts';
import products from '../../lambdas/orders/views/products.ts';
import approvedTrade from '../../lambdas/trades/large/approved-trade.ts';
import {
  CheckLimit,
  CheckSymbol,
  ComplexTradeSubmitted,
  PlaceTrade,
} from '../../lambdas/trades/large/messages.ts';

const tea = { sku: 'tea', priceCents: 450, stock: 10 };
const sale = { sku: 'tea', orderId: 'o1', change: -7 };
const email = 'c1@example.com';
const request = { customerId: 'c1', email, items: [{ sku: 'tea', quantity: 2 }], card: 'tok_expired' };
const order = { ...request, orderId: 'o1', totalCents: 900 };

it('refuses a command as history, and a misspelt service', async () => {
  await expect(spec(product).given(AdjustStock(sale)).when(AdjustStock(sale))).rejects.toThrow(
    'is a command',
  );
  const misspelt = spec(payment, { services: { gatway: {} } });
  await expect(misspelt.when(OrderCreated(order))).rejects.toThrow('"gatway" is none of gateway');
});

describe('an aggregate', () => {
  it('decides on the state that the given events add up to', async () => {
    await spec(product)
      .given(ProductAdded(tea))
      .when(AdjustStock(sale))
      .thenEmits(InventoryUpdated({ ...sale, stock: 3 }))
      .thenState({ priceCents: 450, stock: 3, reordered: false });
  });

  it('can share a history between tests', async () => {
    const short = spec(product).given(ProductAdded({ ...tea, stock: 1 }));
    const reordered = StockReordered({ sku: 'tea', quantity: 100 });
    const reorder = ReorderStock({ sku: 'tea' });
    await short.given(reordered).when(reorder).thenEmits();
    await short.when(reorder).thenEmits(reordered);
  });

  it('fails each check that does not hold', async () => {
    const outcome = () => spec(product).given(ProductAdded(tea)).when(AdjustStock(sale));
    const failure = { name: 'AssertionError' };
    await expect(outcome().thenEmits()).rejects.toMatchObject(failure);
    await expect(outcome().thenEmits(InventoryUpdated({ ...sale, stock: 4 }))).rejects.toMatchObject(failure);
    await expect(outcome().thenReplies(1)).rejects.toMatchObject(failure);
    await expect(outcome().thenRefuses('no')).rejects.toMatchObject(failure);
    await expect(outcome().thenState({})).rejects.toMatchObject(failure);
  });

  it('names an event of another key, an unknown type and wrong data', async () => {
    const given = (event) => spec(product).given(event).when(AdjustStock(sale));
    await expect(given(ProductAdded({ ...tea, sku: 'jam' }))).rejects.toThrow('is in sku/jam');
    await expect(given(OrderCreated(order))).rejects.toThrow("OrderCreated is none of the definition's");
    await expect(given(ProductAdded({ sku: 'tea' }))).rejects.toThrow('ProductAdded.data.priceCents');
  });
});

describe('a processor', () => {
  it('gets the services that replace its own', async () => {
    const gateway = { charge: async () => ({ approved: false, reason: 'stolen' }) };
    await spec(payment, { services: { gateway } })
      .when(OrderCreated(order))
      .thenEmits(PaymentDenied({ orderId: 'o1', customerId: 'c1', email, reason: 'stolen' }));
  });

  it('gets stand-ins for what it reads, and replies or refuses', async () => {
    const priced = (priceCents) => spec(placement, { reads: { catalogue: { get: () => ({ priceCents }) } } });
    await priced(null).when(PlaceOrder(request)).thenRefuses('unknown-product').thenEmits();
    const { emitted, result } = await priced(450).when(PlaceOrder(request));
    expect(emitted).toMatchObject([{ type: 'OrderCreated', key: result.orderId, data: { totalCents: 900 } }]);
    await expect(spec(placement).when(PlaceOrder(request))).rejects.toThrow('reads `catalogue`');
  });

  it('gets the given events of its key as the burst, if it has `debounce`', async () => {
    const Rang = domain('desk').event('Rang', { stream: 'bell', data: z.array(z.int()) });
    const handle = (last, { earlier }) => Rang([...earlier, last].flatMap(({ data }) => data));
    await spec(processor({ on: [Rang], emits: [Rang], debounce: { seconds: 5 }, handle }))
      .given(Rang([1]), Rang([9], { key: 'other' }), Rang([2]))
      .when(Rang([3]))
      .thenEmits(Rang([1, 2, 3]));
  });

  it('is held to its declaration, and its delays are part of what it emits', async () => {
    const Rang = domain('desk').event('Rang', { stream: 'bell', data: z.int() });
    const snooze = { on: [Rang], handle: () => Rang(2, { delaySeconds: 60 }) };
    const ringing = spec(processor({ ...snooze, emits: [Rang] }), { now: '2031-01-01' });
    await ringing.when(Rang(1, { key: 'a' })).thenEmits(Rang(2, { deliverAt: '2031-01-01T00:01:00Z' }));
    await expect(ringing.when(Rang(1)).thenEmits(Rang(2))).rejects.toThrow('deliverAt');
    await expect(spec(processor(snooze)).when(Rang(1))).rejects.toThrow('which it does not declare');
  });
});

describe('a projection', () => {
  it('has a row for each log', async () => {
    await spec(products)
      .given(ProductAdded(tea))
      .when(InventoryUpdated({ ...sale, stock: 3 }))
      .thenState({ tea: { ...tea, stock: 3 } });
  });

  it('or for each of its own keys', async () => {
    const sent = (orderId) => EmailSent({ orderId, to: email, template: 'hello', subject: '', text: '' });
    await spec(emailAnalysis)
      .given(sent('o1'))
      .when(sent('o2'))
      .thenState({ hello: { sent: 2 } });
  });
});

describe('a workflow', () => {
  const { ApplyPayment, CancelOrder, ManagedOrderPlaced, ShipOrder, UpdateCard } = managed;
  const replies = {
    ApplyPayment: ({ card }) =>
      card === 'tok_ok' ? ApplyPayment.reply({ chargeId: 'ch' }) : ApplyPayment.refuse('card-declined', 'no'),
    ShipOrder: () => ShipOrder.reply({ trackingId: 'T1' }),
  };

  it('compensates after its deadline', async () => {
    await spec(orderWorkflow, { replies })
      .given(ManagedOrderPlaced(order))
      .when({ after: { days: 7 } })
      .thenEmits(AdjustStock({ ...sale, change: 2 }), CancelOrder({ orderId: 'o1', customerId: 'c1', email }))
      .thenState('compensated');
  });

  it('goes on after a signal', async () => {
    await spec(orderWorkflow, { replies }).when(ManagedOrderPlaced(order)).thenState('waiting');
    await spec(orderWorkflow, { replies })
      .given(ManagedOrderPlaced(order))
      .when(UpdateCard({ orderId: 'o1', card: 'tok_ok' }))
      .thenReplies({ trackingId: 'T1' });
  });

  it("takes a person's answer", async () => {
    const trade = { tradeId: 't1', account: 'A1', side: 'BUY', symbol: 'MSFT', shares: 200_000 };
    const passing = { CheckSymbol: () => CheckSymbol.reply({}), CheckLimit: () => CheckLimit.reply({}) };
    await spec(approvedTrade, { replies: passing })
      .given(ComplexTradeSubmitted(trade))
      .when({ answer: { approved: true } })
      .thenEmits(PlaceTrade(trade));
  });

  it('says what is missing', async () => {
    await expect(spec(orderWorkflow).when(ManagedOrderPlaced(order))).rejects.toThrow('ApplyPayment.result');
    await expect(spec(orderWorkflow).when({ after: 1 })).rejects.toThrow('started by ManagedOrderPlaced');
  });
});
