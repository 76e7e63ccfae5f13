// What an owner stores for each app that reads it. See docs/stored-format.md.
//
//   log#feed:<reader>#<partition>  copies of the shared events, as ordinary logs. An event may be there more than once
//   share#readers                  a FeedRecord under the name of each app that has ever had a feed
//   share#probes                   a WakeProbe under the name of each app that `baton doctor` has had woken

import type { Entry } from '../../core/log/index.ts';
import type { ItemKey, Wakeup } from '../../core/ports/index.ts';
import { digest, type LogId } from '../../core/store/index.ts';

/** A reader asks every partition each time, so more of them would make each event dearer. */
const PARTITIONS = 4;

export interface FeedEntry extends Entry {
  /** The event is in the feed again to say that the subject with this digest was erased from it. */
  readonly erasure?: string;
  /** With `erasure`: the slot of the commit that had the event first, which shows whether the reader has received it. */
  readonly erasedIn?: string;
}

export function feedStream(reader: string): string {
  return `feed:${reader}`;
}

export function readerOfStream(stream: string): string | undefined {
  return stream.startsWith('feed:') ? stream.slice('feed:'.length) : undefined;
}

export function feedLogs(reader: string): LogId[] {
  return Array.from({ length: PARTITIONS }, (_, number) => ({
    stream: feedStream(reader),
    key: String(number),
  }));
}

/** The partition that takes all events of one of the owner's logs. */
export function feedLogFor(reader: string, { stream, key }: LogId): LogId {
  const number = Number.parseInt(digest(stream, key).slice(0, 8), 16) % PARTITIONS;
  return { stream: feedStream(reader), key: String(number) };
}

/** The subscriber that fills a reader's feed. */
export function copierOf(reader: string): string {
  return `platform.share-${reader}`;
}

/**
 * The branch of the copier's cursors. It changes with the set of shared types and after the feed is deleted, so that
 * the history is copied.
 */
export function branchFor(types: readonly string[], { deletedBy }: Partial<FeedRecord> = {}): string {
  return `types-${digest(...types.toSorted(), ...(deletedBy ? [deletedBy] : [])).slice(0, 12)}`;
}

export interface FeedRecord {
  /** Each set of types that has been shared with this reader, by the name of its side cursors. */
  readonly sets: Readonly<Record<string, readonly string[]>>;
  /** The set that was deployed last. */
  readonly current?: string;
  /** The types that were shared with this reader in the store that this one was imported from. The feed may lack their events. */
  readonly imported?: readonly string[];
  /** The job that last deleted the feed. */
  readonly deletedBy?: string;
}

export const FEEDS = 'share#readers';

export function feedKey(reader: string): ItemKey {
  return { pk: FEEDS, sk: reader };
}

/** Tells a copier to wake its reader, and to store how that went. */
export interface ProbeMessage {
  readonly kind: 'probe';
  readonly nonce: string;
}

export function wakeProbe(reader: string, nonce: string): Wakeup<ProbeMessage> {
  return { queue: copierOf(reader), group: 'probe', message: { kind: 'probe', nonce } };
}

export interface WakeProbe {
  readonly nonce: string;
  /** The name of the error, if the reader could not be woken. */
  readonly error?: string;
}

export const PROBES = 'share#probes';

export function wakeProbeKey(reader: string): ItemKey {
  return { pk: PROBES, sk: reader };
}
