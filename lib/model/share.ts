import type { AnyEvent, Envelope, MessageType } from './messages.ts';

/** The options of `share`. */
export interface ShareOptions {
  /**
   * The events that the other apps may read, with their history. Each must belong to this file's domain, or be
   * `shared`. With an empty list, the apps get only the erasures of the events that they have received before.
   */
  readonly events: readonly AnyEvent[];
  /** The names of the apps that may read them. */
  readonly with: readonly string[];
  /** A sentence for the console and the generated documents. Default: none. */
  readonly description?: string;
}

/** A declared share, as `share` returns it. */
export interface Share extends ShareOptions {
  readonly kind: 'share';
}

/**
 * Lets other apps read some of this app's events, and nothing else of it.
 *
 * @example
 * ```ts
 * export default share({ events: [OrderPaid], with: ['loyalty'] });
 * ```
 */
export function share(options: ShareOptions): Share {
  return { ...options, kind: 'share' };
}

/** The options of `remote`. */
export interface RemoteOptions {
  /** The name of the app that owns the events. */
  readonly app: string;
  /** The events to read. The owner must share each of them with this app. */
  readonly events: readonly AnyEvent[];
  /**
   * An ISO 8601 time. The events from before it are treated like imported history, so views get them and processors
   * and workflows do not. Default: the subscribers of the app's first deploy get every event.
   */
  readonly historyUntil?: string;
  /**
   * Whether a subject's id means the same person in both apps. If so, an erasure in the owner also erases this app's own
   * messages about that id. If not, it erases only the copies, and what views, topics and runs have of them. It is required
   * once these events and the app's own messages both have `personal`. Default: false.
   */
  readonly sameSubjects?: boolean;
  /** A sentence for the console and the generated documents. Default: none. */
  readonly description?: string;
}

/** A declared remote, as `remote` returns it. */
export interface Remote extends RemoteOptions {
  readonly kind: 'remote';
}

/**
 * Reads events that another app shares with this one. Every domain can then list them in `on`.
 *
 * @example
 * ```ts
 * export default remote({ app: 'shop', events: [OrderPaid] });
 * ```
 */
export function remote(options: RemoteOptions): Remote {
  return { ...options, kind: 'remote' };
}

/** The name under which a reader keeps a type or a stream of another app, so that it cannot clash with a local one. */
export function remoteName(app: string, name: string): string {
  return `${app}.${name}`;
}

/** The name that a type was declared with, which is the one that handlers see. */
export function declaredName(type: MessageType): string {
  return type.remote?.type ?? type.type;
}

/** An app's own streams have no dot in their names, and Baton's have a colon. */
export function isRemoteStream(stream: string): boolean {
  return /^[^:]+\./.test(stream);
}

/** The stored type of an envelope that was opened for a handler. */
export function storedTypeOf({ type, stream }: Pick<Envelope, 'type' | 'stream'>): string {
  return isRemoteStream(stream) ? remoteName(stream.slice(0, stream.indexOf('.')), type) : type;
}
