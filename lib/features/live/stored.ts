import type { ItemKey } from '../../core/ports/index.ts';
import { digest } from '../../core/store/index.ts';
import type { Caller } from '../../model/auth.ts';

// The keys and shapes that live views store. A connection's records expire with it.

export type WatchId = string | number;

/** What a client asked to watch: one row of a view, or the list of the rows that it may see. */
export interface WatchRequest {
  readonly id: WatchId;
  readonly view: string;
  /** The row's audience. Its key is not stored, because a key can be personal. */
  readonly row?: string;
}

export interface Watch extends WatchRequest {
  /** Where it is filed. A watch whose caller may see nothing of the view is filed nowhere. */
  readonly audience?: string;
  /** The marks that a row must have for the caller to see it. */
  readonly marks: readonly string[];
}

/** Which rows of a view a caller sees. */
export interface Access {
  /** The marks that such a row has. */
  readonly marks: readonly string[];
  /** The audience of their list. */
  readonly list: string;
}

/** A connection that has signed in. This record alone decides what it hears. It has only hashes of its caller's fields. */
export interface Connection {
  /** By the name of each live view. It is null where the caller sees no row, and missing where `visible` has failed. */
  readonly access: Readonly<Record<string, Access | null>>;
  /** When the token ends, in epoch milliseconds. */
  readonly expiresAt: number;
  /** The time by which the connection has certainly ended, in epoch seconds. */
  readonly endsBy: number;
  readonly watches: readonly Watch[];
}

const CONNECTIONS = 'live#connections#';
const AUDIENCES = 'live#audience#';
const CALLERS = 'live#caller#';

/** Patterns for grants. */
export const patterns = {
  connections: `${CONNECTIONS}*`,
  audiences: `${AUDIENCES}*`,
  callers: `${CALLERS}*`,
  watched: 'live#watched',
} as const;

/** Connections are spread over 16 partitions, so that none is hot and all can still be listed. */
export const connectionPartitions = (): string[] =>
  [...'0123456789abcdef'].map((digit) => CONNECTIONS + digit);

export function connectionKey(connection: string): ItemKey {
  return { pk: CONNECTIONS + digest(connection).charAt(0), sk: connection };
}

export function audiencePartition(audience: string): string {
  return AUDIENCES + audience;
}

/** An empty record, which says that the connection has a watch that is filed under the audience. */
export function memberKey(audience: string, connection: string): ItemKey {
  return { pk: audiencePartition(audience), sk: connection };
}

/** The record with the ids of a caller's connections. Some of them may have ended. */
export function callerKey({ id }: Caller): ItemKey {
  return { pk: CALLERS + digest(id), sk: '-' };
}

/** The record with the time, in epoch seconds, until which a view may have a watcher. */
export function watchedKey(view: string): ItemKey {
  return { pk: patterns.watched, sk: view };
}

/** The record that carries a deploy's message to end all connections. */
export const DEPLOY_KEY: ItemKey = { pk: 'live#deploy', sk: '-' };
