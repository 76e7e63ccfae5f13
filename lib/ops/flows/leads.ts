import pMap from 'p-map';
import { catalogueEntry, listLogs, readBackwards } from '../../core/log/index.ts';
import { distinct } from '../../core/ports/index.ts';
import { type Runtime, streamsIn } from '../../core/runtime/index.ts';
import { type LogId, streams } from '../../core/store/index.ts';
import { ifSmall, type Located, locate, messagesIn } from './locate.ts';
import type { FlowLead, FlowLeads } from './types.ts';

const LEADS = 30;
/** One flow may start several logs, so the list reads more logs than it shows flows. */
const RECENT = { ofEachStream: LEADS, inAll: 4 * LEADS };
/** One page of a search that no index answers. */
const SEARCHED = { logs: 200, messages: 100 };
/** A log may end in commits that hold only progress. */
const EMPTY_COMMITS = 10;

/** The latest flows that touch an id, a key or a `stream/key`. Failing those, the text is searched for in messages. */
export async function findFlows(runtime: Runtime, text: string, cursor?: string): Promise<FlowLeads> {
  for (const spelling of cursor ? [] : spellingsOf(text)) {
    const flows = await lookUp(runtime, spelling);
    if (flows.length > 0) return { flows };
  }
  return search(runtime, spellingsOf(text), cursor);
}

/** Spaces may be part of a key, or may have been pasted with it. */
export function spellingsOf(text: string): string[] {
  return distinct([text, text.trim()]).filter(Boolean);
}

async function lookUp(runtime: Runtime, text: string): Promise<FlowLead[]> {
  const logs = streamsIn(runtime.wiring).flatMap((stream) => [
    { stream, key: text },
    ...(text.startsWith(`${stream}/`) ? [{ stream, key: text.slice(stream.length + 1) }] : []),
  ]);
  const [byId, byKey] = await Promise.all([locate(runtime, text), latestIn(runtime, logs, LEADS)]);
  return leadsOf(byId ? [byId, ...byKey] : byKey);
}

/** Nothing indexes types, data or the keys of commands, so those are searched for a page of logs at a time. */
async function search(runtime: Runtime, texts: readonly string[], cursor?: string): Promise<FlowLeads> {
  const { wiring } = runtime;
  const home = texts.flatMap((type) => wiring.events[type]?.stream ?? []);
  const all = [
    ...streamsIn(wiring),
    ...Object.values(wiring.subscribers).flatMap(({ homes }) => Object.keys(homes)),
  ];
  const page = await newestLogs(runtime, home.length > 0 ? home : distinct(all), SEARCHED.logs, cursor);
  const has = (value: unknown): boolean =>
    typeof value === 'object' && value !== null
      ? Object.values(value).some(has)
      : (typeof value === 'string' || typeof value === 'number') && texts.includes(String(value));
  const found = await latestIn(runtime, page.logs, SEARCHED.messages, ({ envelope: { type, key, data } }) =>
    has([type, key, data]),
  );
  return { flows: leadsOf(found), searchedLogs: page.logs.length, cursor: page.cursor };
}

/** The flows of the newest logs and of the newest commands from outside. */
export async function recentFlows(runtime: Runtime): Promise<FlowLeads> {
  const { wiring } = runtime;
  const handlers = Object.values(wiring.commands).flatMap(({ open, handler }) => (open ? handler : []));
  const names = [...streamsIn(wiring), ...distinct(handlers).map(streams.inbox)];
  const { logs } = await newestLogs(runtime, names, RECENT.ofEachStream, undefined, RECENT.inAll);
  return { flows: leadsOf(await latestIn(runtime, logs, LEADS)) };
}

/** The newest logs of several streams. Their places in the catalogue start with a time, so one cursor serves all. */
async function newestLogs(
  runtime: Runtime,
  names: readonly string[],
  limit: number,
  cursor?: string,
  inAll = limit,
): Promise<{ logs: LogId[]; cursor: string | null }> {
  const pages = await pMap(names, (stream) => listLogs(runtime, stream, { cursor, limit, reverse: true }), {
    concurrency: 5,
  });
  const listed = pages
    .flatMap((page) => page.logs)
    .map((log) => ({ log, place: catalogueEntry(log, log.createdAt).sort }))
    .sort((a, b) => b.place.localeCompare(a.place));
  const cut = listed.length > inAll ? listed[inAll - 1]?.place : undefined;
  return {
    logs: listed.filter(({ place }) => place >= (cut ?? '')).map(({ log }) => log),
    cursor:
      [cut, ...pages.map((page) => page.cursor)]
        .flatMap((end) => end ?? [])
        .sort()
        .at(-1) ?? null,
  };
}

/** The messages at the end of each log: about `count` of them, less those that are not wanted. */
async function latestIn(
  runtime: Runtime,
  logs: readonly LogId[],
  count: number,
  wanted: (message: Located) => boolean = () => true,
): Promise<Located[]> {
  const latest = async ({ stream, key }: LogId): Promise<Located[]> => {
    const messages: Located[] = [];
    for (const commit of await readBackwards(runtime, { stream, key }, { limit: count + EMPTY_COMMITS })) {
      if (messages.length >= count) break;
      messages.unshift(...(await messagesIn(runtime, commit)).slice(-count));
    }
    return messages.filter(wanted);
  };
  return (await pMap(logs, latest, { concurrency: 20 })).flat();
}

/** Of each flow its earliest message, the newest flow first. */
function leadsOf(messages: readonly Located[]): FlowLead[] {
  const earliest = new Map<string, Located>();
  for (const message of messages) {
    const { correlationId } = message.envelope;
    if (message.entry.hops < (earliest.get(correlationId)?.entry.hops ?? Infinity)) {
      earliest.set(correlationId, message);
    }
  }
  return [...earliest.values()]
    .sort((a, b) => b.commit.time - a.commit.time || b.position - a.position)
    .slice(0, LEADS)
    .map(({ envelope: { id, correlationId, type, stream, key, time, data } }) => ({
      id,
      correlationId,
      type,
      stream,
      key,
      time,
      data: ifSmall(data),
    }));
}
