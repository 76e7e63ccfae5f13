import { pMapIterable } from 'p-map';
import { loadCursor, readCorrections } from '../../core/delivery/index.ts';
import { pastStreams } from '../../core/deploy/index.ts';
import {
  contentOf,
  logsAfter,
  type OutboxMessage,
  readHead,
  readPage,
  type StoredEvent,
} from '../../core/log/index.ts';
import { distinct, type ItemKey, type Ports } from '../../core/ports/index.ts';
import { type Claimed, claimKey } from '../../core/publish/index.ts';
import { type Registration, type Runtime, type SubscriberPlan, streamsIn } from '../../core/runtime/index.ts';
import {
  hitPagesIn,
  type LogId,
  partitions,
  readRecords,
  recordsIn,
  type Stored,
  streams,
} from '../../core/store/index.ts';
import { segmentsFrom, type TopicRecord, topicPartitions, topicStream } from '../../features/topics/index.ts';
import type { App } from '../../model/app.ts';
import { mailSections } from './early-mail.ts';
import type { Line, LineOf } from './lines.ts';
import { type Bookmark, byName, eachLog, LISTED, LOGS_AT_ONCE, type Part, type Section } from './walk.ts';

async function topicsOf(ports: Ports): Promise<TopicRecord[]> {
  return (await recordsIn<TopicRecord>(ports, topicPartitions.lasting)).map(({ value }) => value);
}

/** The streams of the app and of its topics, with those that the app no longer declares. */
export async function exportedStreams(runtime: Runtime): Promise<string[]> {
  const registered = await recordsIn<Registration>(runtime, partitions.registry);
  const followed = registered.flatMap(({ value }) => Object.keys(value.homes));
  return distinct([
    ...streamsIn(runtime.wiring),
    ...(await pastStreams(runtime)),
    ...followed.filter((name) => !streams.isInternal(name)),
    ...(await topicsOf(runtime)).map(({ name }) => topicStream(name)),
  ]);
}

/** All that an export holds, by name: topics come before their logs, and logs before what points into them. */
export async function sectionsOf(runtime: Runtime, app: App): Promise<Section[]> {
  const topics = await topicsOf(runtime);
  const receivers = Object.values(runtime.wiring.subscribers).filter(({ input }) => input === 'sends');
  return byName([
    { name: '1 topics', read: (from) => topicParts(topics, from) },
    ...(await exportedStreams(runtime)).map((stream) => ({
      name: `2 ${stream}`,
      read: (from: Bookmark) => eventParts(runtime, stream, from),
    })),
    ...receivers.map((receiver) => ({
      name: `3 ${receiver.id}`,
      read: eachLog(runtime, streams.inbox(receiver.id), async (log) => ({
        lines: await letterLines(runtime, receiver, log),
      })),
    })),
    ...[...'0123456789abcdef'].map((shard) => ({
      name: `4 ${shard}`,
      read: (from: Bookmark) => requestParts(runtime, shard, from),
    })),
    ...mailSections(runtime, app),
    ...topics.map(({ name }) => ({
      name: `6 ${name}`,
      read: (from: Bookmark) => orderParts(runtime, name, from),
    })),
  ]);
}

async function* topicParts(topics: readonly TopicRecord[], { listed = '' }: Bookmark): AsyncGenerator<Part> {
  for (const { name, partitions, schema } of topics.filter(({ name }) => name > listed))
    yield { lines: [{ kind: 'topic', name, partitions, schema }], bookmark: { listed: name } };
}

async function* orderParts(ports: Ports, topic: string, { listed }: Bookmark): AsyncGenerator<Part> {
  for await (const { to } of segmentsFrom(ports, topic, listed?.split('-').map(Number) ?? []))
    yield { lines: [{ kind: 'order', topic, positions: [...to] }], bookmark: { listed: to.join('-') } };
}

async function* eventParts(runtime: Runtime, stream: string, from: Bookmark): AsyncGenerator<Part> {
  const corrected = await correctedOn(runtime, stream);

  async function stretch(log: LogId, listed: string | undefined, after: number): Promise<Part[]> {
    const { events, more } = await readPage(runtime, log, after, LISTED);
    const [ids, corrections] = await Promise.all([
      idLines(
        runtime,
        events.flatMap(({ entry }) => entry.id ?? []),
      ),
      correctionLines(runtime, corrected, log, after + 1, after + events.length),
    ]);
    return events.map((event, index) => {
      const { id, sequence } = event.envelope;
      const open = more || index < events.length - 1 ? { key: log.key, after: sequence } : undefined;
      // A view may meet an event as soon as it is imported, so its corrections go first.
      const before = corrections.filter(({ position }) => position === sequence);
      return {
        lines: [...before, eventLine(event), ...[ids.get(id) ?? []].flat()],
        bookmark: { listed, open },
      };
    });
  }

  async function* restAfter(start: Bookmark | undefined): AsyncGenerator<Part> {
    for (let bookmark = start; bookmark?.open; ) {
      const parts = await stretch({ stream, key: bookmark.open.key }, bookmark.listed, bookmark.open.after);
      yield* parts;
      bookmark = parts.at(-1)?.bookmark;
    }
  }

  yield* restAfter(from);
  const logs = logsAfter(runtime, stream, from);
  for await (const parts of pMapIterable(logs, ({ log, listed }) => stretch(log, listed, 0), {
    concurrency: LOGS_AT_ONCE,
  })) {
    yield* parts;
    yield* restAfter(parts.at(-1)?.bookmark);
  }
}

function eventLine({
  envelope,
  entry: { hops, quiet, heardBy, command, origin },
  commit,
}: StoredEvent): Line {
  return { kind: 'event', ...envelope, hops, quiet, heardBy, command, log: origin && commit.log };
}

/** Only a repair or an incident makes a correction, which spares a read for every other subscriber on every log. */
async function correctedOn({ wiring, store }: Runtime, stream: string): Promise<string[]> {
  const followers = Object.values(wiring.subscribers).filter(
    ({ input, homes }) => input === 'events' && homes[stream],
  );
  const found = followers.map(async ({ id, repairer }) =>
    repairer || (await store.query(partitions.incidents(id), { limit: 1 })).items.length > 0 ? [id] : [],
  );
  return (await Promise.all(found)).flat();
}

async function correctionLines(
  ports: Ports,
  subscribers: readonly string[],
  log: LogId,
  from: number,
  to: number,
): Promise<LineOf<'correction'>[]> {
  const found = subscribers.map(async (subscriber) =>
    (await readCorrections(ports, { ...log, subscriber }, from, to)).map((correction) => ({
      kind: 'correction' as const,
      subscriber,
      log,
      ...correction,
    })),
  );
  return (await Promise.all(found)).flat();
}

async function idLines(ports: Ports, ids: readonly string[]): Promise<Map<string, Line>> {
  const keys: ItemKey[] = ids.map((id) => claimKey({ scope: 'event', id }));
  const claims = keys.length > 0 ? await readRecords<Claimed>(ports, keys) : [];
  return new Map(claims.map((claim) => idLine('event', claim)).map((line) => [line.id, line]));
}

function idLine(scope: 'event' | 'request', { key, value }: Stored<Claimed>): LineOf<'id'> {
  const id = key.pk.slice(partitions.knownId(scope, '').length);
  return { kind: 'id', scope, id, fingerprint: value.fingerprint, places: [...value.places] };
}

async function letterLines(ports: Ports, receiver: SubscriberPlan, log: LogId): Promise<Line[]> {
  const commit = await readHead(ports, log);
  if (!commit) return [];
  const [send] = (await contentOf(ports, commit)).sends as [OutboxMessage];
  const { id, notBefore } = send;
  if (notBefore === undefined && (!send.awaited || id !== log.key)) return [];
  const letter = { key: log.key, time: new Date(commit.time).toISOString() };
  const { progress, value: reply } = await loadCursor(ports, receiver, { ...log, subscriber: receiver.id });
  // Its progress says whether it was delivered. Its time does not, since timers run late and clocks are set.
  if (notBefore !== undefined && progress.position === 0) {
    const ids = await idLines(ports, id === undefined ? [] : [id]);
    return [{ kind: 'delayed', ...letter, send: { ...send, notBefore } }, ...ids.values()];
  }
  return reply && id === log.key ? [{ kind: 'answered', ...letter, send: { ...send }, reply }] : [];
}

async function* requestParts(ports: Ports, shard: string, from: Bookmark): AsyncGenerator<Part> {
  const scan = { after: from.listed, limit: LISTED };
  for await (const hits of hitPagesIn(ports, [0, `ids#request#${shard}`], scan)) {
    const lines = (await readRecords<Claimed>(ports, hits)).map((claim) => idLine('request', claim));
    if (lines.length > 0) yield { lines, bookmark: { listed: hits.at(-1)?.sort } };
  }
}
