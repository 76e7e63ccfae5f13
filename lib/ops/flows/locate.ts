import {
  CORRELATION_INDEX,
  type Commit,
  commitAt,
  commitOf,
  commitsFrom,
  contentOf,
  correlationPartition,
  type Entry,
  eventEnvelope,
  inboxLog,
  type OutboxMessage,
  placeOfId,
  readBackwards,
  readHead,
  sendEnvelope,
  slotOf,
} from '../../core/log/index.ts';
import { type ItemKey, type Ports, required } from '../../core/ports/index.ts';
import { type Claimed, claimKey, inboxKeyOfClaim } from '../../core/publish/index.ts';
import type { Runtime } from '../../core/runtime/index.ts';
import { jsonBytes, type LogId, logOfPartition, partitions, readValue } from '../../core/store/index.ts';
import { listedCommitKey } from '../../features/remotes/index.ts';
import type { Envelope } from '../../model/messages.ts';

/** An event or an outbox message, with the commit that holds it. */
export interface StoredMessage {
  readonly envelope: Envelope;
  readonly entry: Entry & Partial<OutboxMessage>;
  readonly commit: Commit;
  /** The position of a cursor that has just passed this message. */
  readonly position: number;
}

/** Larger data is left out, so that the largest flow fits in one response. */
const DATA_BYTES = 4000;

export function ifSmall<T>(value: T): T | undefined {
  return jsonBytes(value) <= DATA_BYTES ? value : undefined;
}

export async function messagesIn(ports: Ports, commit: Commit | undefined): Promise<StoredMessage[]> {
  if (!commit) return [];
  const { events, sends } = await contentOf(ports, commit);
  return [
    ...events.map((entry, index) => ({
      envelope: eventEnvelope(commit, entry, index),
      entry,
      commit,
      position: commit.after + index + 1,
    })),
    ...sends.map((entry, index) => ({
      envelope: sendEnvelope(commit, entry, index),
      entry,
      commit,
      position: commit.sent - sends.length + index + 1,
    })),
  ];
}

export async function messagesAt(ports: Ports, keys: readonly ItemKey[]): Promise<StoredMessage[]> {
  const wanted = new Map(keys.map(listedCommitKey).map((key) => [`${key.sk} ${key.pk}`, key]));
  const items = await ports.store.getMany([...wanted.values()]);
  const commits = items.map((item) => item && commitOf(required(logOfPartition(item.pk), 'a log'), item));
  return (await Promise.all(commits.map((commit) => messagesIn(ports, commit)))).flat();
}

/** The event or command with this id. */
export async function locate(runtime: Runtime, id: string): Promise<StoredMessage | undefined> {
  const withId = (messages: StoredMessage[]): StoredMessage | undefined =>
    messages.find(({ envelope }) => envelope.id === id);
  const at = async (place: ReturnType<typeof placeOfId>): Promise<StoredMessage | undefined> => {
    if (!place) return undefined;
    const log = { stream: place.stream, key: place.key };
    return withId(
      'slot' in place
        ? await messagesAt(runtime, [{ pk: partitions.log(log), sk: place.slot }])
        : await messagesIn(runtime, await commitAt(runtime, log, place.sequence)),
    );
  };
  // An id that Baton made says where its message is. An id that a caller chose has a claim, or names an inbox log.
  const found = await at(placeOfId(id));
  if (found) return found;

  const claimed = await readValue<Claimed>(runtime, claimKey({ scope: 'event', id }));
  if (claimed?.places[0]) return at(claimed.places[0]);
  const key = claimed ? inboxKeyOfClaim(id) : id;
  const inboxCommits = Object.values(runtime.wiring.subscribers)
    .filter(({ input }) => input === 'sends')
    .map((receiver) => ({ pk: partitions.log(inboxLog(receiver.id, key)), sk: slotOf(1, 1) }));
  return withId(await messagesAt(runtime, inboxCommits));
}

/** Whether a message is the copy of another app's event. Its cause is the original, which is not in this store. */
export function isFromOtherApp({ entry }: StoredMessage): boolean {
  return entry.occurredAt !== undefined && entry.origin === undefined;
}

/** An entry of the correlation index leads to nothing if its writer then lost the race for the commit. */
const FIRST_HITS = 5;

/** The message with this id, or else the first event that another app's flow with this correlation id has sent here. */
export async function locateInFlow(runtime: Runtime, id: string): Promise<StoredMessage | undefined> {
  const own = await locate(runtime, id);
  if (own) return own;
  const { items } = await runtime.store.lookup(CORRELATION_INDEX, correlationPartition(id), {
    limit: FIRST_HITS,
  });
  return (await messagesAt(runtime, items)).find(({ envelope }) => envelope.correlationId === id);
}

const PAGE = 25;

/**
 * A log's commits, starting at the first for which `reached` is true. That commit is found by bisection, so `reached`
 * must be true for all later commits too.
 */
export async function* commitsSince(
  ports: Ports,
  log: LogId,
  reached: (commit: Commit) => boolean,
): AsyncGenerator<Commit> {
  const head = await readHead(ports, log);
  if (!head || !reached(head)) return;
  // Slots start with a sequence. In a log without events, such as an outbox, only their numbers differ.
  const slotAt = (step: number): string => (head.sequence === 0 ? slotOf(1, step) : slotOf(step + 1));
  let [low, high] = [0, head.number > PAGE ? head.sequence || head.number : 0];
  let from: string | undefined;
  while (high - low > PAGE) {
    const middle = Math.floor((low + high) / 2);
    const [commit] = await readBackwards(ports, log, { to: slotAt(middle), limit: 1 });
    if (commit && reached(commit)) high = middle;
    else [low, from] = [middle, commit?.slot];
  }
  for await (const commit of commitsFrom(ports, log, from, PAGE)) if (reached(commit)) yield commit;
}
