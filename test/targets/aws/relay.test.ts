import { EventBridgeClient, PutEventsCommand } from '@aws-sdk/client-eventbridge';
import { SendMessageCommand } from '@aws-sdk/client-sqs';
import { expect, it } from 'vitest';
import { planApp } from '../../../lib/compose/plan.ts';
import { attributesOf } from '../../../lib/targets/aws/attributes.ts';
import * as bus from '../../../lib/targets/aws/bus.ts';
import * as relay from '../../../lib/targets/aws/handlers/relay.ts';
import * as queues from '../../../lib/targets/aws/queues.ts';
import { byHand } from '../../support/by-hand.ts';
import { noteAll, notesApp } from '../../support/notes.ts';
import { inLambda, inputsOf, mocked, mockedSqs } from './mocks.ts';

/** A relay with one commit each for the keys A, B and C, and a bus that answers B's event with `ErrorCode`. */
async function setUp(ErrorCode?: string) {
  const baton = await byHand(notesApp());
  await noteAll(baton, 'A1', 'B1', 'C1');
  const items = baton.written.filter(({ pk }) => pk.startsWith('log#'));
  const { context, lines } = inLambda();
  const published = new Set();
  mocked(EventBridgeClient)
    .on(PutEventsCommand)
    .callsFake(async ({ Entries }) => ({
      Entries: Entries.map(({ Detail }) => {
        const { key } = JSON.parse(Detail);
        if (key === 'B' && ErrorCode) return { ErrorCode };
        published.add(key);
        return {};
      }),
    }));
  const { sqs, sent } = mockedSqs();
  sqs.on(SendMessageCommand).resolves({});
  const handler = relay.create({
    adapters: { bus: async () => bus, queues: async () => queues },
    wiring: planApp(notesApp(), { fanOut: 'bus' }).wiring,
    earlyListeners: {},
  });
  const invoke = () =>
    handler({ Records: items.map((item) => ({ dynamodb: { NewImage: attributesOf(item) } })) }, context);
  return { items, invoke, published, lines, sent, undelivered: () => inputsOf(sqs, SendMessageCommand) };
}

it('wakes the subscribers itself when the bus refuses one event, and publishes the others', async () => {
  const { invoke, published, lines, sent, undelivered } = await setUp('MalformedDetail');
  await invoke();
  expect([...published]).toEqual(['A', 'C']);
  expect(sent().map(({ queue, MessageBody }) => [queue, JSON.parse(MessageBody).key])).toEqual([
    ['baton-test_notes_copier.fifo', 'B'],
  ]);
  expect(lines).toMatchObject([{ what: 'record-refused', pk: 'log#pad#B', error: 'MalformedDetail' }]);
  expect(undelivered()).toEqual([]);
});

it.each([
  [{ payload: '[[' }, ['B']],
  [{ format: 2 }, ['B']],
  [{ body: undefined }, ['B']],
  [{ wakeups: 'no list' }, []],
  [{ pk: 'log#topic:news#0', payload: '[[' }, []],
])('passes over an item with %o, raises the alarm, and wakes the followers of %j', async (damage, keys) => {
  const { items, invoke, published, sent, undelivered } = await setUp();
  items[1] = { ...items[1], ...damage };
  await invoke();
  expect([...published]).toEqual(['A', 'C']);
  const toCopier = sent().filter(({ queue }) => queue === 'baton-test_notes_copier.fifo');
  expect(toCopier.map(({ MessageBody }) => JSON.parse(MessageBody).key)).toEqual(keys);
  const [{ QueueUrl, MessageBody }] = undelivered();
  expect([QueueUrl, JSON.parse(MessageBody).isWoken]).toEqual([
    expect.stringMatching(/_undelivered$/),
    keys.length > 0,
  ]);
});

it('passes over nothing when a permission is missing', async () => {
  const { invoke, sent, undelivered } = await setUp('AccessDeniedException');
  await expect(invoke()).rejects.toThrow('AccessDenied');
  expect([sent(), undelivered()]).toEqual([[], []]);
});
