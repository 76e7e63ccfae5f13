import pMap from 'p-map';
import { distinct } from '../../core/ports/index.ts';
import { type HandlerFactory, type Runtime, wholeBatch } from '../../core/runtime/index.ts';
import { itemsIn, readRecords, recordsIn, type Stored } from '../../core/store/index.ts';
import { isLiveGeneration, LIVE_FUNCTION, type LiveMessage, type RowChanged } from '../views/index.ts';
import { forgetConnection } from './connections.ts';
import { sendFrame, socketsOf } from './frames.ts';
import {
  audiencePartition,
  type Connection,
  connectionKey,
  connectionPartitions,
  type Watch,
} from './stored.ts';

/** A failure for one connection must not keep the others from hearing. */
const EACH = { concurrency: 32, stopOnError: false };

/** DynamoDB's indexes usually follow a write within a fraction of a second. */
const INDEX_DELAY_MS = 3000;

/** Tells watchers of changes. A watch hears once for a whole batch, and a batch that fails is delivered again. */
export const create: HandlerFactory = (context) =>
  wholeBatch<LiveMessage>(context, async (records) => {
    const messages = records.map(({ message }) => message);
    await deliver(context.runtime, messages).catch((error) => {
      throw error instanceof AggregateError ? error.errors[0] : error;
    });
  });

async function deliver(runtime: Runtime, messages: readonly LiveMessage[]): Promise<void> {
  if (messages.some(({ kind }) => kind === 'deployed')) {
    await pMap(await allConnections(runtime), ({ key }) => socketsOf(runtime).close(key.sk), EACH);
  }
  const views = messages.flatMap((message) => (message.kind === 'view-changed' ? message.view : []));
  const changes: RowChanged[] = [];
  for (const message of messages) {
    if (message.kind !== 'row-changed') continue;
    const { view, ifLive } = message;
    if (ifLive === undefined || (await isLiveGeneration(runtime, view, ifLive))) changes.push(message);
  }
  const connections = await (views.length > 0 ? allConnections(runtime) : audienceOf(runtime, changes));
  const hears = (watch: Watch): boolean =>
    watch.audience !== undefined &&
    (views.includes(watch.view) || changes.some((change) => concerns(change, watch)));
  await pMap(connections, (connection) => tell(runtime, connection, hears), EACH);
  if (runtime.settings.indexLagMs) await repeatForLists(runtime, changes, connections);
}

/** A list that is read at once can miss a row that its index has yet to get, so its watchers are told again later. */
async function repeatForLists(
  { queues, clock }: Runtime,
  changes: readonly RowChanged[],
  connections: readonly Stored<Connection>[],
): Promise<void> {
  const lists = connections.flatMap(({ value }) => value.watches.filter(({ row }) => row === undefined));
  const repeats = changes.flatMap(({ reindexed, ...change }) => {
    const told = reindexed ? lists.filter((watch) => concerns(change, watch)) : [];
    const audiences = distinct(told.flatMap(({ audience }) => audience ?? []));
    const [group] = audiences;
    const at = clock.now() + INDEX_DELAY_MS;
    return group ? { queue: LIVE_FUNCTION, group, message: { ...change, audiences }, at } : [];
  });
  if (repeats.length > 0) await queues.send(repeats);
}

/** Whether the watcher could see the row before the change, or can after it. */
function concerns({ audiences, common, versions }: RowChanged, { audience = '', marks }: Watch): boolean {
  return (
    audiences.includes(audience) &&
    versions.some((own) => marks.every((mark) => common.includes(mark) || own.includes(mark)))
  );
}

async function tell(
  runtime: Runtime,
  { key: { sk: connection }, value }: Stored<Connection>,
  hears: (watch: Watch) => boolean,
): Promise<void> {
  for (const { id } of value.watches.filter(hears)) {
    // An expired connection is not closed here, because the moment of closing would give the change away.
    if (value.expiresAt <= runtime.clock.now()) return;
    if (!(await sendFrame(runtime, connection, { type: 'changed', id })))
      return forgetConnection(runtime, connection);
  }
}

async function audienceOf(runtime: Runtime, changes: readonly RowChanged[]): Promise<Stored<Connection>[]> {
  const members = new Set<string>();
  const addMembers = async (audience: string): Promise<void> => {
    for await (const { sk } of itemsIn(runtime, audiencePartition(audience))) members.add(sk);
  };
  await pMap(distinct(changes.flatMap(({ audiences }) => audiences)), addMembers, EACH);
  return members.size > 0 ? readRecords(runtime, [...members].map(connectionKey)) : [];
}

async function allConnections(runtime: Runtime): Promise<Stored<Connection>[]> {
  return (await Promise.all(connectionPartitions().map((pk) => recordsIn<Connection>(runtime, pk)))).flat();
}
