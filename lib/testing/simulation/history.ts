import { isDeepStrictEqual } from 'node:util';
import type { Delivery } from '../../core/delivery/cursors/cursor.ts';
import type { Correction, IncidentRecord, SharedPositions } from '../../core/delivery/stored.ts';
import { pauseList } from '../../core/delivery/stored-marks.ts';
import { type Commit, commitOf, isRewrite } from '../../core/log/commit.ts';
import { byOwnersOrder, decodeContent, hears, type OutboxMessage } from '../../core/log/entries.ts';
import { eventEnvelope, sendEnvelope } from '../../core/log/envelope.ts';
import { decodeProgress, type Progress } from '../../core/log/progress.ts';
import type { CursorId } from '../../core/log/wake.ts';
import type { Item, ItemKey, Write } from '../../core/ports/ports.ts';
import { required } from '../../core/ports/required.ts';
import type { SubscriberPlan, Wiring } from '../../core/runtime/plan.ts';
import { type LogId, logOfPartition, streams } from '../../core/store/keys.ts';
import { isRemoteStream } from '../../model/share.ts';

/** An event or an outbox message, with its place in its log. */
export interface Logged extends Pick<Delivery, 'position' | 'envelope' | 'entry'> {
  readonly log: LogId;
  /** What it was before each erasure. A handler that had read it by then may still commit. */
  readonly former: Pick<Delivery, 'envelope' | 'entry'>[];
}

export interface LoggedCommit {
  readonly commit: Commit;
  /** The commit before this one in the same log. */
  readonly previous?: Commit;
  readonly events: readonly Logged[];
  readonly sends: readonly Logged[];
}

/** A change of a cursor's progress. */
export interface CursorMove {
  readonly cursor: CursorId;
  readonly from?: Progress;
  readonly to: Progress;
}

/** What one stored write did. */
export interface Effects {
  readonly commits: LoggedCommit[];
  readonly moves: CursorMove[];
  readonly incidents: IncidentRecord[];
}

export interface LoggedLog extends LogId {
  head?: Commit;
  /** An erasure has changed a message, and has yet to append the commit that makes cached states invalid. */
  isBeingErased?: boolean;
  readonly events: Logged[];
  readonly sends: Logged[];
}

/** The simulation's own record of what is stored. It shares the engine's formats, and none of its logic. */
export interface History {
  record(writes: readonly Write[]): Effects;
  /** An erasure overwrites a blob, and so changes every commit that names it. */
  recordBlob(blob: string): void;
  readonly logs: ReadonlyMap<string, LoggedLog>;
  readonly cursors: ReadonlyMap<string, CursorMove>;
  readonly incidents: ReadonlyMap<string, IncidentRecord>;
  progressOf(cursor: CursorId): Progress | undefined;
  /** The messages of a log that are for a subscriber, in order. */
  messagesFor(subscriber: string, log: LogId): Logged[];
  /** Finds the event or the outbox message with this id. */
  find(input: SubscriberPlan['input'], id: string): Logged | undefined;
  correctionOf(subscriber: string, message: Pick<Logged, 'log' | 'position'>): Correction | undefined;
  /** Parses the value of an item, from its blob if the value was offloaded. */
  valueOf<T>(item: Item): T | undefined;
}

export function nameOf({ stream, key }: LogId): string {
  return `${stream}/${key}`;
}

/** A message as it is, and as it was before each erasure. */
export function formsOf(message: Logged): Logged[] {
  return [message, ...message.former.map((form) => ({ ...message, ...form }))];
}

/** The order of a log's messages. It differs from that of their positions only where another app's history came late. */
export function inOwnersOrder(a: Logged, b: Logged): number {
  const areCopies = a.entry.ownerSequence !== undefined && isRemoteStream(a.log.stream);
  return (areCopies && byOwnersOrder(a.entry, b.entry)) || a.position - b.position;
}

/** The position from which a cursor moved. A side cursor, which has an end, is created at its first position. */
export function startOf({ from, to }: CursorMove): number {
  return from?.position ?? (to.until === undefined ? 0 : to.position);
}

function cursorName(cursor: CursorId): string {
  return `${cursor.subscriber} ${cursor.branch ?? ''} ${nameOf(cursor)}`;
}

function placesOf({
  events,
  sends,
}: Record<'events' | 'sends', readonly Pick<Logged, 'envelope'>[]>): string {
  return [...events, ...sends]
    .map(({ envelope: { id, type, key, sequence, time } }) => [id, type, key, sequence, time])
    .join();
}

/** `onMoved` is called if a rewrite of a commit changes the ids, sequences or times of its messages. */
export function createHistory(
  { subscribers }: Wiring,
  blobs: ReadonlyMap<string, string>,
  onMoved: (log: LogId) => void,
): History {
  const logs = new Map<string, LoggedLog>();
  const cursors = new Map<string, CursorMove>();
  const incidents = new Map<string, IncidentRecord>();
  const corrections = new Map<string, Correction>();
  const sharedItems = new Map<string, SharedPositions>();
  const commits = new Map<string, { item: Item; logged: LoggedCommit }>();
  const byId = { events: new Map<string, Logged>(), sends: new Map<string, Logged>() };
  const textOf = ({ blob, payload }: Item): string | undefined => (blob ? blobs.get(blob) : payload);
  const valueIn = <T>(item: Item): T | undefined => JSON.parse(textOf(item) ?? 'null') ?? undefined;

  function move(effects: Effects, cursor: CursorId, to: Progress): void {
    const next = { cursor, from: cursors.get(cursorName(cursor))?.to, to };
    cursors.set(cursorName(cursor), next);
    effects.moves.push(next);
  }

  function messagesIn(commit: Commit, item: Item): Record<'events' | 'sends', Logged['former']> {
    const { events, sends } = decodeContent(textOf(item));
    return {
      events: events.map((entry, index) => ({ entry, envelope: eventEnvelope(commit, entry, index) })),
      sends: sends.map((entry: OutboxMessage, index) => ({
        entry,
        envelope: sendEnvelope(commit, entry, index),
      })),
    };
  }

  /** An erasure may change the data of a commit's messages, and nothing else about them. */
  function recordRewrite(item: Item): void {
    const known = commits.get(`${item.pk} ${item.sk}`);
    // A stub has no content.
    if (!known || textOf(item) === undefined) return;
    known.item = item;
    const { logged } = known;
    const { log } = logged.commit;
    const now = messagesIn(commitOf(log, item), item);
    if (placesOf(now) !== placesOf(logged)) onMoved(log);
    for (const input of ['events', 'sends'] as const) {
      for (const [index, message] of logged[input].entries()) {
        const { entry, envelope } = message;
        if (isDeepStrictEqual(entry, now[input][index]?.entry)) continue;
        message.former.push({ entry, envelope });
        Object.assign(message, now[input][index]);
        Object.assign(logs.get(nameOf(log)) ?? {}, { isBeingErased: true });
      }
    }
  }

  function recordCommit(effects: Effects, id: LogId, item: Item): void {
    const log: LoggedLog = logs.get(nameOf(id)) ?? { ...id, events: [], sends: [] };
    const commit = commitOf(id, item);
    const content = messagesIn(commit, item);
    const [events = [], sends = []] = (['events', 'sends'] as const).map((input) =>
      content[input].map((message, index) => ({
        ...message,
        log: id,
        position: log[input].length + index + 1,
        former: [],
      })),
    );
    for (const [input, added] of [
      ['events', events],
      ['sends', sends],
    ] as const) {
      for (const message of added) {
        log[input].push(message);
        if (!message.entry.origin) byId[input].set(message.envelope.id, message);
      }
    }
    const logged = { commit, previous: log.head, events, sends };
    effects.commits.push(logged);
    commits.set(`${item.pk} ${item.sk}`, { item, logged });
    if (commit.rewritten) log.isBeingErased = false;
    for (const [subscriber, packed] of Object.entries(commit.progress)) {
      if (JSON.stringify(packed) === JSON.stringify(log.head?.progress[subscriber])) continue;
      const followed = id.stream === streams.outbox(subscriber) ? split(id.key, '/') : id;
      move(effects, { ...followed, subscriber }, decodeProgress(packed));
    }
    log.head = commit;
    logs.set(nameOf(id), log);
  }

  /** A log whose last commit is deleted is gone, as a deleted topic's are, and may start again. */
  function forgetIfLast({ pk, sk }: ItemKey): void {
    const log = logOfPartition(pk);
    if (log && logs.get(nameOf(log))?.head?.slot === sk) logs.delete(nameOf(log));
  }

  /** Returns the cursor whose progress is stored under this key, if there is one. */
  function cursorAt({ pk, sk }: ItemKey): CursorId | undefined {
    const [kind, subscriber, rest] = partsOf(pk);
    // The logs that were woken during a pause are listed beside the subscriber's progress.
    if (pk.startsWith(pauseList(subscriber, ''))) return undefined;
    if (kind === 'progress') return { subscriber, ...split(rest, '#'), branch: sk === '-' ? undefined : sk };
    const [[stream = '', location] = []] = Object.entries(subscribers[subscriber]?.homes ?? {});
    return kind === 'view' && location === 'view' ? { subscriber, stream, key: sk, branch: rest } : undefined;
  }

  function recordShared(effects: Effects, log: LogId, item: Item): void {
    const name = `${item.pk} ${item.sk}`;
    const [before, after] = [sharedItems.get(name) ?? {}, valueIn<SharedPositions>(item) ?? {}];
    sharedItems.set(name, after);
    for (const entry of Object.keys({ ...before, ...after })) {
      const [subscriber = '', branch] = entry.split('#');
      const cursor = { ...log, subscriber, branch };
      const position = after[entry];
      if (position === undefined) cursors.delete(cursorName(cursor));
      else if (position !== null && position !== before[entry])
        move(effects, cursor, { position, revision: 0, deliveryState: {} });
    }
  }

  function recordItem(effects: Effects, item: Item): void {
    const [kind, subscriber, rest] = partsOf(item.pk);
    if (kind === 'progress' && !rest.includes('#')) {
      recordShared(effects, { stream: rest, key: item.sk }, item);
      return;
    }
    const cursor = cursorAt(item);
    if (cursor) {
      move(effects, cursor, decodeProgress(JSON.parse(required(item.body, `the progress in ${item.pk}`))));
    } else if (kind === 'correction') {
      const correction = required(valueIn<Correction>(item), `the correction in ${item.pk}`);
      corrections.set(`${subscriber} ${correction.position} ${nameOf(split(rest, '#'))}`, correction);
    } else if (kind === 'incident' && !item.sk.endsWith('~history')) {
      const incident = required(valueIn<IncidentRecord>(item), `the incident in ${item.pk}`);
      incidents.set(incident.id, incident);
      effects.incidents.push(incident);
    }
  }

  return {
    logs,
    cursors,
    incidents,
    valueOf: valueIn,
    record(writes) {
      const effects: Effects = { commits: [], moves: [], incidents: [] };
      for (const write of writes) {
        const removed = 'delete' in write && cursorAt(write.delete);
        if (removed) cursors.delete(cursorName(removed));
        if ('delete' in write) forgetIfLast(write.delete);
        if (!('put' in write)) continue;
        const log = logOfPartition(write.put.pk);
        if (isRewrite(write.put)) recordRewrite(write.put);
        else if (log) recordCommit(effects, log, write.put);
        else recordItem(effects, write.put);
      }
      return effects;
    },
    recordBlob(blob) {
      for (const { item } of commits.values()) if (item.blob === blob) recordRewrite(item);
    },
    progressOf: (cursor) => cursors.get(cursorName(cursor))?.to,
    find: (input, id) => byId[input].get(id),
    correctionOf: (subscriber, { log, position }) =>
      corrections.get(`${subscriber} ${position} ${nameOf(log)}`),
    messagesFor(id, log) {
      const subscriber = subscribers[id];
      const { events = [], sends = [] } = logs.get(nameOf(log)) ?? {};
      if (subscriber?.input === 'sends') return sends.filter(({ entry }) => entry.to === id);
      if (!subscriber?.homes[log.stream]) return [];
      return events.filter(({ entry }) => subscriber.on.includes(entry.type) && hears(subscriber, entry));
    },
  };
}

function split(name: string, separator: string): LogId {
  const end = name.indexOf(separator);
  return { stream: name.slice(0, end), key: name.slice(end + 1) };
}

function partsOf(partition: string): [kind: string, owner: string, rest: string] {
  const [kind = '', owner = '', ...rest] = partition.split('#');
  return [kind, owner, rest.join('#')];
}
