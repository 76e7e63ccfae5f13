import { pMapIterable } from 'p-map';
import { loadCursor, readCorrections } from '../../core/delivery/index.ts';
import { mayHaveCorrections, pastStreams } from '../../core/deploy/index.ts';
import {
  contentOf,
  type Entry,
  logsAfter,
  readHead,
  readPage,
  type StoredEvent,
} from '../../core/log/index.ts';
import { distinct, type Ports, required } from '../../core/ports/index.ts';
import { type Claimed, claimKey, REQUEST_SHARDS, requestIndex } from '../../core/publish/index.ts';
import { isStub } from '../../core/retention/index.ts';
import {
  type Deployment,
  type Registration,
  type Runtime,
  type SubscriberPlan,
  streamsIn,
} from '../../core/runtime/index.ts';
import {
  hitPagesIn,
  type LogId,
  partitions,
  readRecords,
  recordsIn,
  type Stored,
  streams,
  valuesIn,
} from '../../core/store/index.ts';
import { readReaders } from '../../features/shares/index.ts';
import { OUTSIDE_EVENT } from '../../features/sources/index.ts';
import {
  expiredIn,
  segmentsFrom,
  type TopicRecord,
  topicPartitions,
  topicStream,
} from '../../features/topics/index.ts';
import { readErasures } from '../erasure/index.ts';
import { bufferedSections } from './buffered.ts';
import { endedRunSections } from './ended-runs.ts';
import { expiredCommandSections, expiredLine } from './expired.ts';
import type { Line, LineOf } from './lines.ts';
import { type Bookmark, eachLog, LOGS_AT_ONCE, type Part, READ_AT_ONCE, type Sections } from './parts.ts';

async function topicsOf(ports: Ports): Promise<TopicRecord[]> {
  return valuesIn<TopicRecord>(ports, topicPartitions.lasting);
}

/** The streams of the app and of its topics, including streams that the app no longer declares. */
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

/** All that an export holds. Topics come before their logs, and logs come before the lines that point into them. */
export async function copySections({ runtime, app }: Deployment): Promise<Sections> {
  const topics = await topicsOf(runtime);
  const sections: Sections = {
    '0 erasures': (from) => erasureParts(runtime, from),
    '1 readers': (from) => readerParts(runtime, from),
    '1 topics': (from) => topicParts(topics, from),
  };
  for (const stream of await exportedStreams(runtime))
    sections[`2 ${stream}`] = (from) =>
      eventParts(
        runtime,
        stream,
        from,
        topics.find(({ name }) => topicStream(name) === stream),
      );
  for (const receiver of Object.values(runtime.wiring.subscribers).filter(({ input }) => input === 'sends'))
    sections[`3 ${receiver.id}`] = eachLog(runtime, streams.inbox(receiver.id), async (log) => ({
      lines: await inboxLines(runtime, receiver, log),
    }));
  for (const shard of REQUEST_SHARDS) sections[`4 ${shard}`] = (from) => requestParts(runtime, shard, from);
  for (const { name } of topics) sections[`6 ${name}`] = (from) => orderParts(runtime, name, from);
  return {
    ...sections,
    ...expiredCommandSections(runtime),
    ...bufferedSections(runtime, app),
    ...endedRunSections(runtime, app),
  };
}

async function* erasureParts(ports: Ports, { listed = '' }: Bookmark): AsyncGenerator<Part> {
  for (const record of (await readErasures(ports)).filter(({ id }) => id > listed))
    yield { lines: [{ kind: 'erasure', ...record }], bookmark: { listed: record.id } };
}

async function* readerParts(ports: Ports, { listed = '' }: Bookmark): AsyncGenerator<Part> {
  for (const reader of (await readReaders(ports)).filter(({ app }) => app > listed))
    yield { lines: [{ kind: 'reader', ...reader }], bookmark: { listed: reader.app } };
}

async function* topicParts(topics: readonly TopicRecord[], { listed = '' }: Bookmark): AsyncGenerator<Part> {
  for (const { name, partitions, schema, keep } of topics.filter(({ name }) => name > listed))
    yield { lines: [{ kind: 'topic', name, partitions, schema, keep }], bookmark: { listed: name } };
}

async function* orderParts(ports: Ports, topic: string, { listed }: Bookmark): AsyncGenerator<Part> {
  for await (const { to } of segmentsFrom(ports, topic, listed?.split('-').map(Number) ?? []))
    yield { lines: [{ kind: 'order', topic, positions: [...to] }], bookmark: { listed: to.join('-') } };
}

async function* eventParts(
  runtime: Runtime,
  stream: string,
  from: Bookmark,
  topic?: TopicRecord,
): AsyncGenerator<Part> {
  const corrected = await subscribersWithCorrections(runtime, stream);

  async function pageOfLog(log: LogId, listed: string | undefined, after: number): Promise<Part[]> {
    if (topic && after < expiredIn(topic, log)) {
      const line = await expiredLine(runtime, topic, log, after);
      return [{ lines: [line], bookmark: { listed, open: { key: log.key, after: line.sequence } } }];
    }
    const { events, more } = await readPage(runtime, log, after, READ_AT_ONCE);
    const entries = events.map(({ entry }) => entry);
    const correctionsOf = async (subscriber: string): Promise<LineOf<'correction'>[]> => {
      const found = await readCorrections(runtime, { ...log, subscriber }, after + 1, after + events.length);
      return found.map((correction) => ({ kind: 'correction', subscriber, log, ...correction }));
    };
    const [ids, ...found] = await Promise.all([idLines(runtime, entries), ...corrected.map(correctionsOf)]);
    const corrections = found.flat();
    return events.map((event, index) => {
      const { id, sequence } = event.envelope;
      const open = more || index < events.length - 1 ? { key: log.key, after: sequence } : undefined;
      // A view may handle an event as soon as it is imported, so the event's corrections go first.
      const before = corrections.filter(({ position }) => position === sequence);
      return {
        lines: [...before, eventLine(event), ...[ids.get(id) ?? []].flat()],
        bookmark: { listed, open },
      };
    });
  }

  async function* restAfter(start: Bookmark | undefined): AsyncGenerator<Part> {
    for (let bookmark = start; bookmark?.open; ) {
      const parts = await pageOfLog({ stream, key: bookmark.open.key }, bookmark.listed, bookmark.open.after);
      yield* parts;
      bookmark = parts.at(-1)?.bookmark;
    }
  }

  yield* restAfter(from);
  const logs = logsAfter(runtime, stream, from);
  for await (const parts of pMapIterable(logs, ({ log, listed }) => pageOfLog(log, listed, 0), {
    concurrency: LOGS_AT_ONCE,
  })) {
    yield* parts;
    yield* restAfter(parts.at(-1)?.bookmark);
  }
}

function eventLine({ envelope, entry, commit }: StoredEvent): Line {
  const { hops, quiet, heardBy, command, origin, erasedFor, ownerSequence, sortedAfter, late } = entry;
  const order = { ownerSequence, sortedAfter, late };
  const log = origin && commit.log;
  return { kind: 'event', ...envelope, hops, quiet, heardBy, command, erasedFor, ...order, log };
}

/** No other subscriber needs a read for each log. */
async function subscribersWithCorrections(runtime: Runtime, stream: string): Promise<string[]> {
  const found = Object.values(runtime.wiring.subscribers)
    .filter(({ input, homes }) => input === 'events' && homes[stream])
    .map(async (subscriber) => ((await mayHaveCorrections(runtime, subscriber)) ? [subscriber.id] : []));
  return (await Promise.all(found)).flat();
}

/** The lines for the ids that callers chose for these messages, by id. */
async function idLines(ports: Ports, entries: readonly Entry[]): Promise<Map<string, Line>> {
  const keys = entries.flatMap(({ id }) => (id === undefined ? [] : claimKey({ scope: 'event', id })));
  const claims = await readRecords<Claimed>(ports, keys);
  return new Map(claims.map((claim) => idLine('event', claim)).map((line) => [line.id, line]));
}

function idLine(scope: 'event' | 'request', { key, value }: Stored<Claimed>): LineOf<'id'> {
  const id = key.pk.slice(partitions.knownId(scope, '').length);
  return { kind: 'id', scope, id, fingerprint: value.fingerprint, places: [...value.places] };
}

async function inboxLines(ports: Ports, receiver: SubscriberPlan, log: LogId): Promise<Line[]> {
  const commit = await readHead(ports, log);
  if (!commit || isStub(commit)) return [];
  const send = required((await contentOf(ports, commit)).sends[0], 'the message of an inbox log');
  const { id, notBefore } = send;
  const isOutside = send.type === OUTSIDE_EVENT;
  if (notBefore === undefined && !isOutside && (!send.awaited || id !== log.key)) return [];
  const posted = { key: log.key, time: new Date(commit.time).toISOString() };
  const { progress, value: reply } = await loadCursor(ports, receiver, { ...log, subscriber: receiver.id });
  // A source needs only the key of a handled event to recognise a repeat.
  if (isOutside)
    return progress.position > 0 ? [{ kind: 'expired-command', to: receiver.id, ...posted }] : [];
  // Only the progress shows whether the message was delivered. The time does not, since timers run late and clocks are
  // reset.
  if (notBefore !== undefined && progress.position === 0) {
    const ids = await idLines(ports, [send]);
    return [{ kind: 'delayed', ...posted, send: { ...send, notBefore } }, ...ids.values()];
  }
  return reply && id === log.key ? [{ kind: 'answered', ...posted, send: { ...send }, reply }] : [];
}

async function* requestParts(ports: Ports, shard: string, from: Bookmark): AsyncGenerator<Part> {
  const scan = { after: from.listed, limit: READ_AT_ONCE };
  for await (const hits of hitPagesIn(ports, requestIndex(shard), scan)) {
    const lines = (await readRecords<Claimed>(ports, hits)).map((claim) => idLine('request', claim));
    if (lines.length > 0) yield { lines, bookmark: { listed: hits.at(-1)?.sort } };
  }
}
