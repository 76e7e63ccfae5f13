import pMap from 'p-map';
import { aboutStored } from '../../core/contracts/index.ts';
import { CALLS_AT_ONCE } from '../../core/delivery/index.ts';
import {
  bytesOf,
  type Commit,
  commitOf,
  correlationEntry,
  type Entry,
  nextCommit,
  type StoredEvent,
  seal,
} from '../../core/log/index.ts';
import {
  chunksWithin,
  distinct,
  type FeedEvent,
  groupBy,
  type Item,
  type ItemKey,
  limits,
} from '../../core/ports/index.ts';
import type { Runtime } from '../../core/runtime/index.ts';
import {
  CONFLICT,
  FORMAT,
  type LogId,
  newToken,
  partitions,
  retryOnConflict,
  tryWrite,
} from '../../core/store/index.ts';
import type { AnyEvent } from '../../model/messages.ts';
import { declaredName, type Remote } from '../../model/share.ts';
import { type Copy, hasChosenId, missingIn } from './missing.ts';
import { chosenIdKey, flowPointerKey } from './stored.ts';

/**
 * Appends the events that this app does not have yet, each to the log of its stream and key. Returns the copies that it
 * had already, by the ids of their originals, and the types of which a copy is behind a newer event.
 */
export async function storeCopies(
  runtime: Runtime,
  source: string,
  { events: declared, historyUntil }: Remote,
  events: readonly FeedEvent[],
): Promise<{ known: Map<string, Entry>; late: string[] }> {
  const types = new Map(declared.map((type) => [declaredName(type), type]));
  const until = historyUntil === undefined ? -Infinity : Date.parse(historyUntil);
  const copies = events.flatMap((event) => {
    const type = types.get(event.type);
    if (!type) return [];
    const copy = {
      ...copyOf(runtime, type, event),
      source,
      imported: Date.parse(event.time) < until || undefined,
    };
    return { log: { stream: type.stream, key: event.key }, copy };
  });
  // Every log is finished before an error is thrown, so that nothing is still writing when the invocation ends.
  const errors: unknown[] = [];
  const known = new Map<string, Entry>();
  const late = new Set<string>();
  await pMap(
    groupBy(copies, ({ log }) => partitions.log(log)),
    async (group) => {
      if (errors.length > 0) return;
      const own = group.map(({ copy }) => copy);
      try {
        const { stored, missing } = await appendMissing(runtime, group[0].log, own);
        for (const [id, { entry }] of stored) known.set(id, entry);
        // A puller may have died between storing a copy and noting that it is late.
        for (const entry of [...missing, ...[...stored.values()].map((one) => one.entry)])
          if (entry.late) late.add(entry.type);
      } catch (error) {
        errors.push(error);
      }
    },
    { concurrency: CALLS_AT_ONCE },
  );
  if (errors.length > 0) throw errors[0];
  return { known, late: [...late] };
}

/** The copy gets an id of its own, because an id that a caller of the owner chose may also be in use here. */
function copyOf({ wiring }: Runtime, type: AnyEvent, event: FeedEvent): Omit<Copy, 'source'> {
  const { id, version, data, correlationId, hops, erasedFor, time, sequence } = event;
  return {
    type: type.type,
    version,
    data,
    hops,
    correlationId,
    causationId: id,
    occurredAt: Date.parse(time),
    ownerSequence: sequence,
    erasedFor,
    about: aboutStored(type, event),
    waitedFor: wiring.waits?.[type.type],
  };
}

function appendMissing(
  runtime: Runtime,
  log: LogId,
  copies: readonly Copy[],
): Promise<{ stored: Map<string, StoredEvent>; missing: Copy[] }> {
  return retryOnConflict(async () => {
    let { head, missing, stored } = await missingIn(runtime, log, copies);
    for (const entries of inCommits(missing)) {
      // For a workflow, an event counts from when it has arrived.
      const sentAt = Math.max(runtime.clock.now(), head?.time ?? 0);
      const events = entries.map((entry) => (entry.waitedFor ? { ...entry, sentAt } : entry));
      const sealed = await seal(runtime, log, { events, sends: [] });
      const next = nextCommit(runtime, log, head, sealed, { indexUnder: events[0]?.correlationId });
      const commit = commitOf(log, next.put);
      const ahead = [...(next.ahead ?? []), ...itemsAhead(runtime, commit, entries)];
      if (!(await tryWrite(runtime, [{ ...next, ahead }]))) return CONFLICT;
      head = commit;
    }
    return { stored, missing };
  });
}

/** What leads to the copies of a commit. It does no harm if the commit is then not stored. */
function itemsAhead(runtime: Runtime, commit: Commit, copies: readonly Copy[]): Item[] {
  const item = (key: ItemKey, fields: Partial<Item>): Item => ({
    ...key,
    format: FORMAT,
    token: newToken(runtime),
    ...fields,
  });
  // The commit itself can be listed under only one correlation id.
  const flows = distinct(copies.flatMap(({ correlationId }) => correlationId ?? [])).slice(1);
  return [
    ...flows.map((id) =>
      item(flowPointerKey(commit, id), { indexes: [undefined, correlationEntry(id, commit.time)] }),
    ),
    ...copies
      .filter(hasChosenId)
      .map((copy) => item(chosenIdKey(commit.log, copy.causationId), { body: String(copy.occurredAt) })),
  ];
}

function inCommits(copies: readonly Copy[]): Copy[][] {
  return chunksWithin(copies, { bytes: limits.commitBytes }, (copy) => bytesOf([copy]));
}
