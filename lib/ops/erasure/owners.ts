// An erasure in another app reaches this one as the erased events. If a copy still has the person's data, an ordinary
// erasure runs here, with the `personal` of this app's contracts. Where those are older than the owner's and would leave
// something, the copy first gets the owner's erased data, and the erasure runs again after an upgrade.

import { isDeepStrictEqual } from 'node:util';
import { byType, declaredFields, erasedMessage, type Versioned } from '../../core/contracts/index.ts';
import { type Finding, rewriteCommit } from '../../core/erasure/index.ts';
import { newJob, putJob, startJob } from '../../core/jobs/index.ts';
import { type Commit, commitOf, contentOf, type Entry } from '../../core/log/index.ts';
import { distinct, type FeedEvent, groupBy, required } from '../../core/ports/index.ts';
import type { Deployment } from '../../core/runtime/index.ts';
import {
  deletionOf,
  digest as digestOf,
  partitions,
  putRecord,
  readValue,
  recordOf,
  recordsIn,
  tryWrite,
  write,
} from '../../core/store/index.ts';
import {
  type ErasedEvents,
  type ErasedInOwnerMessage,
  erasedEventsKey,
  findCopies,
} from '../../features/remotes/index.ts';
import type { App } from '../../model/app.ts';
import { PermanentError } from '../../model/errors.ts';
import type { AnyEvent } from '../../model/messages.ts';
import { remoteName } from '../../model/share.ts';
import {
  contractsKey,
  ERASURE_JOB,
  type ErasureParams,
  type FromOwner,
  incompleteKey,
  placeKey,
  type Scope,
} from './stored.ts';

/** A copy that has more of the person than its original. */
interface StaleCopy {
  readonly commit: Commit;
  readonly copy: Entry;
  readonly event: FeedEvent;
  /** This app's contracts may not erase all that the owner's do. */
  readonly isBeyondContracts: boolean;
  /** What the copy becomes, if this app's contracts cannot be left to erase it. */
  readonly replacement?: Entry;
}

/** Starts an erasure, unless this app never had the data or has erased it already. */
export async function onErasedInOwner(
  deployment: Deployment,
  { app, id }: ErasedInOwnerMessage,
): Promise<void> {
  const { runtime } = deployment;
  const item = await runtime.store.get(erasedEventsKey(app, id));
  if (!item) return;
  const erased = (await recordOf<ErasedEvents>(runtime, item)).value;
  const stale = await staleCopies(deployment, app, erased);
  if (stale.length === 0) return void (await write(runtime, deletionOf(runtime, item)));
  const needs: Record<string, number> = {};
  for (const { copy, event } of stale.filter(({ isBeyondContracts }) => isBeyondContracts))
    needs[copy.type] = Math.max(needs[copy.type] ?? 0, event.version);
  const until = Math.max(...erased.events.map(({ time, erasedAt = time }) => Date.parse(erasedAt)));
  const from: FromOwner = {
    ...scopeOf(deployment.app, app, until),
    events: id,
    needs: Object.keys(needs).length > 0 ? needs : undefined,
  };
  const params: ErasureParams = { digest: erased.digest, dryRun: false, from };
  await startJob(runtime, ERASURE_JOB, params, `app:${app}`, `${ERASURE_JOB}-${id}`);
}

/** The first step of such an erasure. It lists the copies' logs, which the index may not know to be the person's. */
export async function takeErasedEvents(
  deployment: Deployment,
  job: string,
  { digest, from }: ErasureParams,
): Promise<Finding[]> {
  const { runtime } = deployment;
  const handed = from?.events && (await runtime.store.get(erasedEventsKey(from.app, from.events)));
  if (!from || !handed) return [];
  if (from.needs)
    await write(runtime, [await putRecord(runtime, incompleteKey(from.app, job), { digest, from })]);
  const stale = await staleCopies(
    deployment,
    from.app,
    (await recordOf<ErasedEvents>(runtime, handed)).value,
  );
  const found: Finding[] = [];
  for (const group of groupBy(stale, ({ commit }) => partitions.log(commit.log) + commit.slot)) {
    const { log, slot } = group[0].commit;
    await write(runtime, [await putRecord(runtime, placeKey(digest, log), log)]);
    const replacements = new Map(group.map(({ event, replacement }) => [event.id, replacement]));
    if (!group.some(({ replacement }) => replacement)) continue;
    const item = required(await runtime.store.get({ pk: partitions.log(log), sk: slot }), "a copy's commit");
    const { events, sends } = await contentOf(runtime, commitOf(log, item));
    const replaced = events.map((entry) => replacements.get(entry.causationId ?? '') ?? entry);
    await rewriteCommit(runtime, item, { events: replaced, sends });
    for (const { type } of replaced.filter((entry, index) => entry !== events[index]))
      found.push({ place: 'events', where: `${type} in ${log.stream}/${log.key}` });
  }
  await write(runtime, deletionOf(runtime, handed));
  return found;
}

async function staleCopies(
  { runtime, app }: Deployment,
  owner: string,
  { digest, events }: ErasedEvents,
): Promise<StaleCopy[]> {
  const types = byType(eventsOf(app, owner));
  const wanted = events.flatMap((event) => {
    const type = types.get(remoteName(owner, event.type));
    return type ? { type, event, log: { stream: type.stream, key: event.key } } : [];
  });
  const stale: StaleCopy[] = [];
  for (const group of groupBy(wanted, ({ log }) => partitions.log(log))) {
    const originals = group.map(({ event }) => ({
      causationId: event.id,
      occurredAt: Date.parse(event.time),
    }));
    const copies = await findCopies(runtime, group[0].log, originals);
    for (const { type, event } of group) {
      const { commit, entry: copy } = copies.get(event.id) ?? {};
      if (commit && copy && isStale(type, copy, event, digest))
        stale.push({ commit, copy, event, ...remedyFor(type, copy, event, digest) });
    }
  }
  return stale;
}

/** The owner's `erase` may also have been improved since it last erased this person. */
function isStale(type: AnyEvent, copy: Entry, event: FeedEvent, digest: string): boolean {
  if (!copy.erasedFor?.includes(digest)) return true;
  const versions = [event, erasedHere(type, event, copy.erasedFor)];
  return copy.version === event.version && !versions.some(({ data }) => isDeepStrictEqual(data, copy.data));
}

function remedyFor(
  type: AnyEvent,
  copy: Entry,
  event: FeedEvent,
  digest: string,
): Pick<StaleCopy, 'isBeyondContracts' | 'replacement'> {
  const { version, data, erasedFor = [] } = event;
  // Whoever was erased from the copy by this app alone must not come back with the owner's data.
  const theirs = { ...copy, version, data, erasedFor: distinct([...(copy.erasedFor ?? []), digest]) };
  const replacement = erasedHere(type, theirs, copy.erasedFor ?? []);
  const ours = erasedHere(type, copy, erasedFor);
  if (!ours.erasedFor?.includes(digest)) return { isBeyondContracts: true, replacement };
  // The owner's data of another version cannot be compared, and a newer one would stop the views from being folded again.
  if (version !== type.version) return { isBeyondContracts: version > type.version };
  const alike = [data, declaredFields(type.schema, data), erasedHere(type, event, erasedFor).data];
  return alike.some((one) => isDeepStrictEqual(one, ours.data))
    ? { isBeyondContracts: false }
    : { isBeyondContracts: true, replacement };
}

/** A message after this app's contracts have erased these subjects, as far as they can. */
function erasedHere<M extends Versioned>(type: AnyEvent, given: M, digests: readonly string[]): M {
  return digests.reduce((message, digest) => {
    try {
      return erasedMessage(type, message, { digest }) ?? message;
    } catch {
      return message;
    }
  }, given);
}

/** What the erasure of one of an owner's subjects reaches in this app. */
export function scopeOf(app: App, owner: string, until: number): Scope {
  return { app: owner, until, sameSubjects: eventsOf(app, owner)[0]?.remote?.sameSubjects };
}

function eventsOf({ messages }: App, owner: string): AnyEvent[] {
  return messages.flatMap(({ type }) => (type.kind === 'event' && type.remote?.app === owner ? type : []));
}

/** Ends the job of an erasure that could not be completed, so that somebody hears of it. */
export function assertComplete({ from }: ErasureParams): void {
  if (!from?.needs) return;
  const types = Object.keys(from.needs).join(', ');
  const message = `The contracts of ${types} are older than those that ${from.app} erased with, so some of the data may be left. Deploy this app with newer contracts, and the erasure runs again by itself.`;
  throw new PermanentError('invalid-erasure', message);
}

/** Starts each incomplete erasure again, once the contracts that it lacked are deployed. */
export async function completeErasures({ runtime, app, plan: { remotes = [] } }: Deployment): Promise<void> {
  for (const { app: owner } of remotes) {
    const types = eventsOf(app, owner);
    const contracts = digestOf(
      ...types
        .map(
          ({ type, version, personal }) =>
            `${type} ${version} ${String(personal?.subject)} ${personal?.erase}`,
        )
        .sort(),
    );
    if ((await readValue<string>(runtime, contractsKey(owner))) === contracts) continue;
    const isKnown = ([name, version]: [string, number]): boolean =>
      types.some((type) => type.type === name && type.version >= version && type.personal);
    const incomplete = await recordsIn<Required<Pick<ErasureParams, 'digest' | 'from'>>>(
      runtime,
      incompleteKey(owner, '').pk,
    );
    for (const { key, value } of incomplete) {
      const { needs = {}, until } = value.from;
      if (!Object.entries(needs).every(isKnown)) continue;
      const params: ErasureParams = { digest: value.digest, dryRun: false, from: scopeOf(app, owner, until) };
      const job = newJob(runtime, ERASURE_JOB, params, `app:${owner}`, `${key.sk}-again`);
      // These are two writes, because a restored table could hold a transaction's deletion alone.
      if (await tryWrite(runtime, [await putJob(runtime, job, 0)])) await write(runtime, [{ delete: key }]);
    }
    await write(runtime, [await putRecord(runtime, contractsKey(owner), contracts)]);
  }
}
