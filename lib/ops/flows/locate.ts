import {
  type Commit,
  commitAt,
  commitOf,
  commitsFrom,
  contentOf,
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
import type { ItemKey, Ports } from '../../core/ports/index.ts';
import { type Claimed, claimKey, inboxKeyOfClaim } from '../../core/publish/index.ts';
import type { Runtime } from '../../core/runtime/index.ts';
import { type LogId, logOfPartition, partitions, readRecord } from '../../core/store/index.ts';
import type { Envelope } from '../../model/messages.ts';

/** An event or a send, where it is stored. */
export interface Located {
  readonly envelope: Envelope;
  readonly entry: Entry & Partial<OutboxMessage>;
  readonly commit: Commit;
  /** What a cursor's position is once it has passed it. */
  readonly position: number;
}

/** So that the largest flow fits one answer. */
const DATA_BYTES = 4000;

export function ifSmall<T>(value: T): T | undefined {
  return Buffer.byteLength(JSON.stringify(value) ?? '') <= DATA_BYTES ? value : undefined;
}

export async function messagesIn(ports: Ports, commit: Commit | undefined): Promise<Located[]> {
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

export async function messagesAt(ports: Ports, keys: readonly ItemKey[]): Promise<Located[]> {
  const items = await ports.store.getMany(keys.map(({ pk, sk }) => ({ pk, sk })));
  const commits = items.map((item) => item && commitOf(logOfPartition(item.pk) as LogId, item));
  return (await Promise.all(commits.map((commit) => messagesIn(ports, commit)))).flat();
}

/** The event or command with this id. */
export async function locate(runtime: Runtime, id: string): Promise<Located | undefined> {
  const withId = (messages: Located[]): Located | undefined =>
    messages.find(({ envelope }) => envelope.id === id);
  const at = async (place: ReturnType<typeof placeOfId>): Promise<Located | undefined> => {
    if (!place) return undefined;
    const log = { stream: place.stream, key: place.key };
    return withId(
      'slot' in place
        ? await messagesAt(runtime, [{ pk: partitions.log(log), sk: place.slot }])
        : await messagesIn(runtime, await commitAt(runtime, log, place.sequence)),
    );
  };
  const made = await at(placeOfId(id));
  if (made) return made;

  const claimed = (await readRecord<Claimed>(runtime, claimKey({ scope: 'event', id })))?.value;
  if (claimed?.places[0]) return at(claimed.places[0]);
  const key = claimed ? inboxKeyOfClaim(id) : id;
  const letters = Object.values(runtime.wiring.subscribers)
    .filter(({ input }) => input === 'sends')
    .map((receiver) => ({ pk: partitions.log(inboxLog(receiver.id, key)), sk: slotOf(1, 1) }));
  return withId(await messagesAt(runtime, letters));
}

const PAGE = 25;

/** A log's commits from the first of which `reached` is true, found by bisection. It must stay true from there on. */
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
