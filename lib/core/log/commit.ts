import { limits } from '../ports/limits.ts';
import type { Item, Ports, Wakeup } from '../ports/ports.ts';
import { required } from '../ports/required.ts';
import { assertReadable, FORMAT, newToken, offload, type Payload, payloadOf } from '../store/items.ts';
import { digest, type LogId, partitions, streams } from '../store/keys.ts';
import { encodeWakeups } from '../store/records.ts';
import { aboutAll, type Content, decodeContent, type Entry, encodeContent } from './entries.ts';
import { type Pointed, pointedIn, pointersTo } from './pointers.ts';
import { decodeProgress, encodeProgress, type PackedProgress, type Progress } from './progress.ts';
import {
  activityEntry,
  catalogueEntry,
  correlationEntry,
  type Header,
  type LastDelayed,
  personalBlob,
  slotOf,
  subjectEntry,
  waitEntry,
  waitedForFrom,
} from './stored.ts';

/** One step of a log. Only an erasure ever changes it. */
export interface Commit {
  readonly log: LogId;
  /** The commit's sort key. Writers that start from the same head compete for the same slot, and only one gets it. */
  readonly slot: string;
  /** From 1, without gaps. */
  readonly number: number;
  /**
   * The sequence of the last event before the commit, and that of the commit's own last event. They are equal if it has
   * no events.
   */
  readonly after: number;
  readonly sequence: number;
  /** How many outbox messages the log holds, including this commit's. */
  readonly sent: number;
  readonly time: number;
  /**
   * The writer's clock, if it was behind `time` and a workflow waits for a message in the commit. A log's time never
   * goes back, so this happens after a clock was set back.
   */
  readonly storedAt?: number;
  /** From `Ports.nextOrder`. */
  readonly order?: number;
  readonly token: string;
  /** The progress of the subscribers whose checkpoint is in this log. Each commit copies it from the one before. */
  readonly progress: Readonly<Record<string, PackedProgress>>;
  /** The `about` of the latest commit up to this one that has personal content. Only an app's own logs keep it. */
  readonly about?: string;
  /** An erasure has rewritten earlier commits, so a state that was folded before this commit must not be continued. */
  readonly rewritten?: boolean;
  /** Of the commands that were decided on this log. Each commit copies it from the one before. */
  readonly lastDelayed?: LastDelayed;
  readonly content: Payload & Pick<Item, 'revision'>;
}

/** Encoded content that does not depend on a slot, so it can be reused after a lost race. */
export interface Sealed extends Payload {
  readonly events: number;
  readonly sends: number;
  /** A workflow waits for the type of one of its messages. */
  readonly hasWaitedFor?: boolean;
  /** Set if the commit belongs in the wait index. It is listed under this time or its own, whichever is later. */
  readonly waitedFor?: number;
  readonly pointed?: readonly Pointed[];
  /** Whose personal data it holds. */
  readonly about?: string;
}

export interface CommitExtras {
  readonly progress?: Readonly<Record<string, Progress>>;
  readonly wakeups?: readonly Wakeup[];
  /** The commit's time is not earlier than this. */
  readonly notBefore?: number;
  /** Lists the commit in the correlation index under this id, because its cause does not lead to it. */
  readonly indexUnder?: string;
  /** The time and token to use, for a writer that must know its events' ids and time in advance. */
  readonly stamp?: Pick<Commit, 'time' | 'token'>;
  readonly rewritten?: boolean;
  readonly lastDelayed?: LastDelayed;
}

export function commitOf(log: LogId, item: Item): Commit {
  assertReadable(item);
  const [time, events, sent, progress = {}, order, storedAt, about, rewritten, lastDelayed]: Header =
    JSON.parse(required(item.body, 'the header of a commit'));
  const { sk: slot, token } = item;
  const dot = slot.indexOf('.');
  const after = Number(slot.slice(0, dot)) - 1;
  return {
    log,
    slot,
    number: Number(slot.slice(dot + 1)),
    after,
    sequence: after + events,
    sent,
    time,
    storedAt: storedAt ?? undefined,
    order: order ?? undefined,
    token,
    progress,
    about: about || undefined,
    rewritten: rewritten ? true : undefined,
    lastDelayed,
    content: item,
  };
}

/** A commit that an erasure has rewritten was announced when it was first stored. */
export function isRewrite(item: Item): boolean {
  return item.revision !== undefined && item.pk.startsWith('log#');
}

const sharedContents = new WeakMap<Commit, Content>();

/** Decodes a commit that several readers are about to get, once for them all. A blob is too large to keep. */
export function shareContent(commit: Commit): void {
  const { payload, blob } = commit.content;
  if (blob === undefined) sharedContents.set(commit, decodeContent(payload));
}

export async function contentOf(ports: Ports, commit: Commit): Promise<Content> {
  const content = sharedContents.get(commit) ?? decodeContent(await payloadOf(ports, commit.content));
  const { storedAt } = commit;
  if (storedAt === undefined) return content;
  const timed = <T extends Entry>(entry: T): T =>
    entry.waitedFor && entry.sentAt === undefined ? { ...entry, sentAt: storedAt, clockBehind: true } : entry;
  return { events: content.events.map(timed), sends: content.sends.map(timed) };
}

export function progressIn(head: Commit | undefined, subscriber: string): Progress {
  return decodeProgress(head?.progress[subscriber]);
}

/**
 * The token in the blob name of each commit that is being made for a topic, by the commit's first event. A retry after
 * a lost race reuses it.
 */
const blobTokens = new WeakMap<Entry, string>();

/** A topic's commits can expire one by one, so two with the same content must not share a blob. */
function ownBlobName(
  ports: Ports,
  { stream }: LogId,
  { events: [first] }: Content,
): ((text: string) => string) | undefined {
  if (!first || !streams.isInternal(stream)) return undefined;
  return (text) => {
    const token = blobTokens.get(first) ?? newToken(ports);
    blobTokens.set(first, token);
    return `${digest(text)}-${token}`;
  };
}

export async function seal(
  ports: Ports,
  log: LogId,
  content: Content,
  inlineBytes: number = limits.commitBytes,
): Promise<Sealed> {
  const counts = { events: content.events.length, sends: content.sends.length };
  if (counts.events + counts.sends === 0) return counts;
  const about = aboutAll(
    [...content.events, ...content.sends.flatMap((send) => [send, send.onRefusal])].map(
      (entry) => entry?.about,
    ),
  );
  // An erasure overwrites a blob, so no later commit may come to share one that holds personal data.
  const nameOf =
    about === undefined
      ? ownBlobName(ports, log, content)
      : () => `${personalBlob(ports.clock.now())}-${newToken(ports)}`;
  const { payload, blob } = await offload(
    ports,
    partitions.log(log),
    encodeContent(content),
    inlineBytes,
    nameOf,
  );
  return {
    events: counts.events,
    sends: counts.sends,
    about,
    hasWaitedFor: [content.events, content.sends].some((entries) => entries.some((entry) => entry.waitedFor)),
    waitedFor: waitedForFrom(content),
    pointed: pointedIn(ports, log, content),
    payload,
    blob,
  };
}

/** The write that makes the commit after `head`. It conflicts if another writer has made it. */
export function nextCommit(
  ports: Ports,
  log: LogId,
  head: Commit | undefined,
  { events, sends, payload, blob, hasWaitedFor, waitedFor, pointed, about }: Sealed,
  { progress = {}, wakeups, notBefore = 0, indexUnder, stamp, rewritten, lastDelayed }: CommitExtras = {},
): { readonly put: Item; readonly expect: 0; readonly ahead?: readonly Item[] } {
  const now = ports.clock.now();
  const time = stamp?.time ?? Math.max(now, head?.time ?? 0, notBefore);
  const carried = Object.assign<Record<string, PackedProgress>, unknown>({}, head?.progress);
  for (const [subscriber, value] of Object.entries(progress)) carried[subscriber] = encodeProgress(value);
  const storedAt = Math.min(time, Math.max(now, notBefore));
  const header: Header = [
    time,
    events,
    (head?.sent ?? 0) + sends,
    carried,
    ports.nextOrder?.(),
    hasWaitedFor && storedAt < time ? storedAt : undefined,
    streams.isInternal(log.stream) ? undefined : (about ?? head?.about),
    rewritten ? 1 : undefined,
    lastDelayed ?? head?.lastDelayed,
  ];
  while (header.at(-1) === undefined) header.pop();
  const listed = head ? activityEntry(log, head.time, time, now) : catalogueEntry(log, time);
  const sk = slotOf((head?.sequence ?? 0) + 1, (head?.number ?? 0) + 1);
  const indexes = [
    listed,
    indexUnder ? correlationEntry(indexUnder, time) : undefined,
    waitedFor === undefined ? undefined : waitEntry(log, sk, Math.max(storedAt, waitedFor)),
    head && about && about !== head.about ? subjectEntry(log, sk, now) : undefined,
  ];
  const put: Item = {
    pk: partitions.log(log),
    sk,
    format: FORMAT,
    token: stamp?.token ?? newToken(ports),
    body: JSON.stringify(header),
    payload,
    blob,
    wakeups: encodeWakeups(wakeups),
    indexes: indexes.some(Boolean) ? indexes.slice(0, indexes.findLastIndex(Boolean) + 1) : undefined,
  };
  return { put, expect: 0, ...(pointed?.length && { ahead: pointersTo(ports, put, storedAt, pointed) }) };
}
