// Rewrites the logs that the index lists for a subject, with their replies and the errors in their progress.

import { outboxOf, type Reply } from '../../core/delivery/index.ts';
import {
  ERASED_TEXT,
  type EraserStep,
  erasedFailure,
  type Finding,
  isChoice,
  lostValues,
  rewriteCommit,
  rewriteRecord,
  type SubjectMessage,
} from '../../core/erasure/index.ts';
import {
  type Commit,
  type Content,
  commitOf,
  contentOf,
  eventEnvelope,
  type Header,
  nextCommit,
  readHead,
  sendEnvelope,
} from '../../core/log/index.ts';
import { type Item, type Ports, required } from '../../core/ports/index.ts';
import {
  CONFLICT,
  itemsIn,
  type LogId,
  partitions,
  recordOf,
  retryOnConflict,
  streams,
  tryWrite,
} from '../../core/store/index.ts';
import { findMessageType } from '../../model/app.ts';
import { BatonError, PermanentError } from '../../model/errors.ts';
import { partsOf, senderOf } from './messages.ts';
import type { Pass } from './pass.ts';
import { type Place, placesPartition } from './stored.ts';

const COMMITS_PER_STEP = 100;

export interface LogsState {
  /** The sort key from which the index has the next place, or the one that is being read. */
  readonly place: string;
  readonly reading?: Reading;
}

interface Reading {
  /** The slot to go on from. */
  readonly from?: string;
  /** A message about the subject has come up. */
  readonly concerned?: boolean;
  readonly changed?: boolean;
  readonly rewrittenAt?: number;
}

/** A page of the commits in the subject's logs. */
export interface Commits {
  readonly log: LogId;
  readonly items: readonly Item[];
  readonly reading: Reading;
  readonly isLast: boolean;
  next(reading?: Reading): LogsState;
}

export async function nextCommits(
  { deployment: { runtime }, erasure }: Pass,
  state: LogsState | undefined,
): Promise<Commits | undefined> {
  const [entry] = (
    await runtime.store.query(placesPartition(erasure.digest), { from: state?.place, limit: 1 })
  ).items;
  if (!entry) return undefined;
  const { slot, ...log } = (await recordOf<Place>(runtime, entry)).value;
  const reading = (entry.sk === state?.place && state.reading) || {};
  const range = { from: slot ?? reading.from, to: slot, limit: COMMITS_PER_STEP };
  const { items, more } = await runtime.store.query(partitions.log(log), range);
  const next = (read?: Reading): LogsState =>
    more
      ? { place: entry.sk, reading: { ...read, from: `${items.at(-1)?.sk}.` } }
      : { place: `${entry.sk} ` };
  return { log, items, reading, isLast: !more, next };
}

export async function eraseLogs(pass: Pass, state: LogsState | undefined): Promise<EraserStep<LogsState>> {
  const { deployment, erasure } = pass;
  const page = await nextCommits(pass, state);
  if (!page) return {};
  const { log, isLast } = page;
  let { concerned = false, changed = false, rewrittenAt } = page.reading;
  const found: Finding[] = [];
  const messages: SubjectMessage[] = [];
  const sent: SubjectMessage[] = [];
  for (const item of page.items) {
    const commit = commitOf(log, item);
    const erased = await eraseCommit(pass, commit, item, concerned);
    found.push(...erased.found);
    messages.push(...erased.messages);
    sent.push(...erased.sent);
    concerned ||= erased.concerned;
    changed ||= erased.changed;
    if (commit.rewritten) rewrittenAt = commit.number;
  }
  if (isLast && concerned && !streams.isInternal(log.stream)) {
    if (changed && !erasure.dryRun) rewrittenAt = await markRewritten(deployment.runtime, log);
    found.push(...(await eraseOutboxErrors(pass, log)));
  }
  found.push(...(await eraseReply(pass, log, messages)));
  if (messages.length > 0 || sent.length > 0 || (isLast && concerned))
    for (const eraser of pass.erasers)
      found.push(
        ...((await eraser.inLog?.(deployment, erasure, { log, messages, sent, changed, rewrittenAt })) ?? []),
      );
  return { found, state: page.next({ concerned, changed, rewrittenAt }) };
}

interface ErasedCommit {
  readonly found: readonly Finding[];
  readonly messages: readonly SubjectMessage[];
  readonly sent: readonly SubjectMessage[];
  readonly concerned: boolean;
  readonly changed: boolean;
}

/** `follows` says that an earlier commit is about the subject, so this one's errors may quote their data. */
async function eraseCommit(pass: Pass, commit: Commit, item: Item, follows: boolean): Promise<ErasedCommit> {
  const { deployment, erasure, redact } = pass;
  const { log } = commit;
  const before = await contentOf(deployment.runtime, commit);
  const parts = [...before.events, ...before.sends].flatMap(partsOf).filter(redact.concerns);
  const after = located(log, () => redact.content(before, log.key));
  const body = follows || parts.length > 0 ? withoutErrors(item) : undefined;
  const found = findingsIn(pass, commit, before, after);
  if (body) found.push({ place: 'errors', where: nameOf(log) });
  // The content can be erased already, through a blob that it shares or by a step that crashed, while the log's
  // readers have not been told.
  const isUntold =
    !erasure.dryRun &&
    // The events that tell another app of an erasure were stored erased.
    before.events.every((event) => !('erasure' in event)) &&
    parts.some(({ erasedFor }) => erasedFor?.includes(erasure.digest)) &&
    (pass.isRepeat || item.revision === undefined || (item.blob !== undefined && erasure.round === 1));
  if (isUntold && after === before) found.push({ place: 'commits', where: nameOf(log) });
  const changed = after !== before || body !== undefined || isUntold;
  const lost = lostIn(before, after);
  await erasure.notes.addValues(lost);
  // A blob may have lost its values already, through another log that shares it, so they cannot be named.
  if (parts.length > 0 && !streams.isInternal(log.stream))
    await erasure.notes.addRead(log, item.blob === undefined ? lost : undefined);
  if (changed && !erasure.dryRun)
    await rewriteCommit(deployment.runtime, item, after === before ? undefined : after, body);
  const all = messagesIn(commit, erasure.dryRun ? before : after);
  const messages = all.filter(({ entry }) => erasure.concerns(entry));
  // A command with a caller is alone in its log, so a caller that is erased here was the subject.
  const sent = all.filter(
    ({ entry }) =>
      (entry.caller?.id === ERASED_TEXT || senderOf(entry).includes(erasure.digest)) &&
      !redact.concerns(entry),
  );
  return { found, messages, sent, concerned: parts.length > 0, changed };
}

function lostIn(before: Content, after: Content): string[] {
  const erased = [...after.events, ...after.sends].flatMap(partsOf);
  return [...before.events, ...before.sends].flatMap(partsOf).flatMap((part, index) => {
    const left = erased[index];
    return left === part ? [] : lostValues([part.data, part.caller], [left?.data, left?.caller]);
  });
}

/** Says where the message is that cannot be erased. */
function located<T>(log: LogId, erase: () => T): T {
  try {
    return erase();
  } catch (cause) {
    if (!(cause instanceof BatonError)) throw cause;
    throw new PermanentError(cause.code, `In ${nameOf(log)}: ${cause.message}`, { cause });
  }
}

const nameOf = ({ stream, key }: LogId): string => `${stream}/${key}`;

export function messagesIn(commit: Commit, { events, sends }: Content): SubjectMessage[] {
  return [
    ...events.map((entry, index) => ({
      position: commit.after + index + 1,
      entry,
      envelope: eventEnvelope(commit, entry, index),
    })),
    ...sends.map((entry, index) => ({
      position: commit.sent - sends.length + index + 1,
      entry,
      envelope: sendEnvelope(commit, entry, index),
    })),
  ];
}

function findingsIn({ redact, listsAll }: Pass, commit: Commit, before: Content, after: Content): Finding[] {
  const erased = [...after.events, ...after.sends].map(partsOf);
  return messagesIn(commit, before).flatMap(({ entry, envelope, position }, index) =>
    partsOf(entry).flatMap((part, depth): Finding[] => {
      const left = erased[index]?.[depth];
      const where = `${part.type} at ${position} in ${nameOf(commit.log)}`;
      if (left?.caller !== part.caller && !redact.concerns(part))
        return [{ place: 'callers', where, data: part.caller }];
      if (listsAll ? !redact.concerns(part) : left?.data === part.data && left?.erasedFor === part.erasedFor)
        return [];
      const isCommand = part === entry.command || ('kind' in part && part.kind === 'command');
      const { type, version, data } = listsAll ? redact.exported(part) : part;
      return [
        {
          place: isCommand ? 'commands' : 'events',
          where,
          data: depth === 0 ? { ...envelope, version, data } : { type, version, data },
        },
      ];
    }),
  );
}

/** A commit's header without the text of the errors in its progress, or undefined if it has none. */
export function withoutErrors({ body }: Item, erase = erasedFailure): string | undefined {
  const header: Header = JSON.parse(required(body, 'the header of a commit'));
  const progress = { ...header[3] };
  for (const [subscriber, [position, revision, rare]] of Object.entries(progress)) {
    const error = rare?.error && erase(rare.error);
    if (!error) continue;
    progress[subscriber] = [position, revision, { ...rare, error }];
    header[3] = progress;
  }
  return header[3] === progress ? JSON.stringify(header) : undefined;
}

/** A subscriber that emits only elsewhere keeps its progress on a log, and so its errors, in an outbox. */
async function eraseOutboxErrors({ deployment: { runtime }, erasure }: Pass, log: LogId): Promise<Finding[]> {
  const found: Finding[] = [];
  for (const { id, homes, unpinned } of Object.values(runtime.wiring.subscribers)) {
    if (homes[log.stream] !== 'outbox' && !unpinned?.includes(log.stream)) continue;
    const outbox = outboxOf({ ...log, subscriber: id });
    for await (const item of itemsIn(runtime, partitions.log(outbox))) {
      const body = withoutErrors(item);
      if (!body) continue;
      found.push({ place: 'errors', where: nameOf(outbox) });
      if (!erasure.dryRun) await rewriteCommit(runtime, item, undefined, body);
    }
  }
  return found;
}

/**
 * Appends the empty commit that follows a rewrite, and returns its number. A writer that has decided on the old data
 * loses its race against this commit, and a cached state is dropped on meeting it.
 */
export function markRewritten(ports: Ports, log: LogId): Promise<number> {
  return retryOnConflict(async () => {
    const next = nextCommit(
      ports,
      log,
      await readHead(ports, log),
      { events: 0, sends: 0 },
      { rewritten: true },
    );
    return (await tryWrite(ports, [next])) ? commitOf(log, next.put).number : CONFLICT;
  });
}

/** Only an inbox message has a stored reply, and it is alone in its log. */
async function eraseReply(pass: Pass, log: LogId, [message]: readonly SubjectMessage[]): Promise<Finding[]> {
  const { runtime } = pass.deployment;
  const { to, awaited, type = '' } = message?.entry ?? {};
  if (!to || !awaited || log.stream !== streams.inbox(to)) return [];
  const item = await runtime.store.get({ pk: partitions.progress(to, log), sk: '-' });
  const reply = item && (await recordOf<Reply | undefined>(runtime, item)).value;
  if (!item || !reply) return [];
  const value = located(log, () => pass.redact.reply(type, reply));
  if (value === reply && !pass.listsAll) return [];
  if ('result' in reply) {
    const declared = findMessageType(pass.deployment.app, type);
    const schema = declared?.kind === 'command' ? declared.result : undefined;
    const lost = lostValues(reply.result, [value, message?.entry.data]);
    const values = lost.filter((one) => !(schema && isChoice(schema, one)));
    await pass.erasure.notes.addValues(values, { inTextOnly: true });
    if (value !== reply && 'result' in value && value.result === null)
      for (const eraser of pass.erasers) await eraser.beforeNullReply?.(pass.deployment, pass.erasure, log);
  }
  if (!pass.erasure.dryRun) await rewriteRecord(runtime, item, { value });
  return [{ place: 'replies', where: `${type} in ${nameOf(log)}`, data: reply }];
}
