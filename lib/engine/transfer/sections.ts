import pMap, { pMapIterable } from 'p-map';
import { streamsIn } from '../insight/leads.ts';
import { catalogueEntry, listLogs } from '../log/catalogue.ts';
import { contentOf } from '../log/commit.ts';
import type { Send } from '../log/entries.ts';
import { commitAt, readHead, readPage, type StoredEvent } from '../log/read.ts';
import { distinct } from '../plan/parts.ts';
import type { ItemKey, Ports } from '../ports.ts';
import { type Claimed, claimKey } from '../publish/publication.ts';
import type { Registration } from '../registry.ts';
import type { Runtime } from '../runtime.ts';
import { type LogId, partitions, streams } from '../storage/keys.ts';
import { listRecords } from '../storage/listing.ts';
import { readRecord, readRecords, recordsIn, type Stored } from '../storage/records.ts';
import { type TopicRecord, topicPartitions, topicStream } from '../topics/topic.ts';
import { readCorrections } from '../worker/corrections.ts';
import type { Line, LineOf } from './lines.ts';

const LOGS_AT_ONCE = 16;
const LISTED = 500;

/** A place in a section. */
export interface Bookmark {
  /** The last entry of its list that was begun. */
  readonly listed?: string;
  /** How far that log has been read, if it has more. */
  readonly open?: { readonly key: string; readonly after: number };
}

/** Lines that stay on one page, and where to go on after them. */
interface Part {
  readonly lines: readonly Line[];
  readonly bookmark: Bookmark;
}

export interface Section {
  readonly name: string;
  read(from: Bookmark): AsyncIterable<Part>;
}

/** All that an export holds, by name: topics come before their logs. */
export async function sectionsOf(runtime: Runtime, until: number): Promise<Section[]> {
  const topics = (await recordsIn<TopicRecord>(runtime, topicPartitions.lasting)).map(({ value }) => value);
  const registered = await recordsIn<Registration>(runtime, partitions.registry);
  // A stream that the app no longer declares is still known from those who followed it.
  const followed = registered.flatMap(({ value }) => Object.keys(value.homes));
  const own = distinct([
    ...streamsIn(runtime.wiring),
    ...followed.filter((name) => !streams.isInternal(name)),
  ]);
  const receivers = Object.values(runtime.wiring.subscribers).filter(({ input }) => input === 'sends');
  const sections: Section[] = [
    { name: '1 topics', read: (from) => topicParts(topics, from) },
    ...[...own, ...topics.map(({ name }) => topicStream(name))].map((stream) => ({
      name: `2 ${stream}`,
      read: (from: Bookmark) => eventParts(runtime, stream, until, from),
    })),
    ...receivers.map(({ id }) => ({
      name: `3 ${id}`,
      read: (from: Bookmark) => letterParts(runtime, id, until, from),
    })),
    ...[...'0123456789abcdef'].map((shard) => ({
      name: `4 ${shard}`,
      read: (from: Bookmark) => requestParts(runtime, shard, until, from),
    })),
  ];
  return sections.sort((a, b) => (a.name < b.name ? -1 : 1));
}

async function* topicParts(topics: readonly TopicRecord[], { listed = '' }: Bookmark): AsyncGenerator<Part> {
  for (const { name, partitions, schema } of topics.filter(({ name }) => name > listed))
    yield { lines: [{ kind: 'topic', name, partitions, schema }], bookmark: { listed: name } };
}

async function* logsAfter(
  ports: Ports,
  stream: string,
  until: number,
  from: Bookmark,
): AsyncGenerator<{ log: LogId; listed: string }> {
  for (let cursor: string | null | undefined = from.listed; cursor !== null; ) {
    const page = await listLogs(ports, stream, { cursor, limit: LISTED });
    for (const { createdAt, ...log } of page.logs) {
      if (createdAt > until) return;
      yield { log, listed: catalogueEntry(log, createdAt).sort };
    }
    cursor = page.cursor;
  }
}

async function* eventParts(
  runtime: Runtime,
  stream: string,
  until: number,
  from: Bookmark,
): AsyncGenerator<Part> {
  const corrected = await correctedOn(runtime, stream);

  async function stretch(log: LogId, listed: string | undefined, after: number): Promise<Part[]> {
    const page = await readPage(runtime, log, after, LISTED);
    const events = page.events.filter(({ commit }) => commit.time <= until);
    const more = page.more && events.length === page.events.length;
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
  const logs = logsAfter(runtime, stream, until, from);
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

function letterParts(ports: Ports, subscriber: string, until: number, from: Bookmark): AsyncIterable<Part> {
  async function linesOf(log: LogId): Promise<Line[]> {
    const commit = await readHead(ports, log);
    if (!commit) return [];
    const [send] = (await contentOf(ports, commit)).sends as [Send];
    const letter = { key: log.key, time: new Date(commit.time).toISOString() };
    const { id, notBefore = 0 } = send;
    if (notBefore > until) {
      const ids = await idLines(ports, id === undefined ? [] : [id]);
      return [{ kind: 'delayed', ...letter, send: { ...send, notBefore } }, ...ids.values()];
    }
    if (!send.awaited || id !== log.key) return [];
    const reply = (await readRecord(ports, { pk: partitions.progress(subscriber, log), sk: '-' }))?.value;
    return reply ? [{ kind: 'answered', ...letter, send: { ...send }, reply }] : [];
  }
  return pMapIterable(
    logsAfter(ports, streams.letters(subscriber), until, from),
    async ({ log, listed }) => ({ lines: await linesOf(log), bookmark: { listed } }),
    { concurrency: LOGS_AT_ONCE },
  );
}

async function* requestParts(
  ports: Ports,
  shard: string,
  until: number,
  from: Bookmark,
): AsyncGenerator<Part> {
  /** An id that is known without its event would make the request that brings it again a duplicate. */
  async function ifExported(claim: Stored<Claimed>): Promise<Line[]> {
    const [place] = claim.value.places;
    const commit = place && (await commitAt(ports, { stream: place.stream, key: place.key }, place.sequence));
    return commit && commit.time > until ? [] : [idLine('request', claim)];
  }
  for (let cursor: string | null | undefined = from.listed; cursor !== null; ) {
    const page: { records: Stored<Claimed>[]; cursor: string | null } = await listRecords<Claimed>(
      ports,
      [0, `ids#request#${shard}`],
      { cursor, limit: LISTED },
    );
    const lines = (await pMap(page.records, ifExported, { concurrency: LOGS_AT_ONCE })).flat();
    cursor = page.cursor;
    // The list's keys are hexadecimal, so `~` is past its end.
    if (page.records.length > 0) yield { lines, bookmark: { listed: cursor ?? '~' } };
  }
}
