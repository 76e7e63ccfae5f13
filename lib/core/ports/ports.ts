import type { Envelope } from '../../model/messages.ts';
import type { Secret } from '../../model/services.ts';
import type { Sockets } from './sockets.ts';

/** Everything that the engine needs from a target. */
export interface Ports {
  readonly store: Store;
  readonly blobs: Blobs;
  readonly queues: Queues;
  readonly bus: Bus;
  readonly workflows: Workflows;
  readonly secrets: Secrets;
  /** Only an app with live views uses it. */
  readonly sockets?: Sockets;
  readonly clock: Clock;
  readonly monitor: Monitor;
  /** A random number from 0 up to 1. Commit tokens are made of it, so outside tests it must not be seeded. */
  random(): number;
  /**
   * A number that rises with every call, even across restarts and clock changes. Only single-process targets have
   * it.
   */
  readonly nextOrder?: () => number;
  /**
   * The messages that this process carries out itself, as soon as the write that holds them is stored. The relay's copy
   * comes all the same, so they must be safe to repeat. A target whose relay has no delay leaves it out.
   */
  readonly shortcuts?: Shortcut[];
  /** Removes from the disk whatever has been replaced, deleted or has expired. Only a target with files of its own has it. */
  readonly scrub?: () => Promise<void>;
  /** Only a target that runs everything in one process knows what is running. */
  readonly invocations?: Invocations;
  /** What the writers of logs need of a runtime's wiring. */
  readonly wiring?: { readonly pointers?: Pointers; readonly personal?: true };
}

/** By type, the workflows that race it or are cancelled by it. With `any-key`, a step's `key` picks the run. */
export type Pointers = Readonly<Record<string, Readonly<Record<string, 'own-key' | 'any-key'>>>>;

export interface Invocations {
  /** Runs a request or an invocation of a function. */
  run<T>(work: () => T | Promise<T>): Promise<T>;
  /** Stands for those that are running now. */
  mark(): string;
  haveEnded(mark: string): boolean;
}

/** Carries out the messages of one kind for one queue, in place of that queue's function. */
export interface Shortcut {
  readonly queue: string;
  readonly kind: string;
  take(message: Message): Promise<void>;
}

export interface ItemKey {
  /** The partition: `kind#owner` or `kind#owner#rest`. Grants are given by these prefixes. */
  readonly pk: string;
  /** Sorted by UTF-8 bytes. Never empty. */
  readonly sk: string;
}

/** The number of sparse indexes that a store has. */
export const INDEX_COUNT = 5;

export interface IndexEntry {
  readonly partition: string;
  readonly sort: string;
}

export interface Item extends ItemKey {
  /** The version of the stored format. */
  readonly format: number;
  /** Unique to the write, so that its writer can recognise it after a lost answer. */
  readonly token: string;
  /** Absent on a commit, unless an erasure has rewritten it. */
  readonly revision?: number;
  /** A small JSON text, which is always kept in the item itself. */
  readonly body?: string;
  /** A JSON text that may be large. */
  readonly payload?: string;
  /** The blob that holds the payload, when it is too large for the item. */
  readonly blob?: string;
  /** A JSON list of the messages that the relay sends once this write is stored. */
  readonly wakeups?: string;
  /** The item's place in each index, by the index's number. */
  readonly indexes?: readonly (IndexEntry | null | undefined)[];
  /** Epoch seconds after which the store may delete it. It can stay readable for days longer. */
  readonly expires?: number;
}

export type Write = ({ readonly put: Item } | { readonly delete: ItemKey }) & {
  /** The revision that must be stored, or 0 if there must be no item. Without it, the write has no condition. */
  readonly expect?: number;
  /** Items that the engine stores before it sends this write. A store ignores them. */
  readonly ahead?: readonly Item[];
};

/** A write whose condition did not hold, with the item that is there instead. */
export interface Conflict {
  readonly index: number;
  readonly existing?: Item;
}

export interface Range {
  /** Both bounds are inclusive. An empty range gives an empty page. */
  readonly from?: string;
  readonly to?: string;
  readonly reverse?: boolean;
  readonly limit?: number;
}

/** At most about 1 MB of items. If `more` is true, the page is not empty and further items may follow. */
export interface Page<T> {
  readonly items: readonly T[];
  readonly more: boolean;
}

export interface IndexHit extends ItemKey {
  readonly sort: string;
}

/** Every method throws `Unavailable` for temporary faults: throttling, a transaction conflict or a lost response. */
export interface Store {
  /** A strongly consistent read. */
  get(key: ItemKey): Promise<Item | undefined>;
  /**
   * A strongly consistent read. Results are in the order of `keys`, of which there may be any number, with repeats.
   */
  getMany(keys: readonly ItemKey[]): Promise<(Item | undefined)[]>;
  /** A strongly consistent read. */
  query(pk: string, range?: Range): Promise<Page<Item>>;
  /** Keys from an index, which may lag behind the items. */
  lookup(index: number, partition: string, range?: Range): Promise<Page<IndexHit>>;
  /** A page of all items, in no order, from the one that follows `after`. */
  scan(after?: ItemKey): Promise<Page<Item>>;
  /** Writes up to 100 different items and 4 MB atomically. The write is stored if no conflicts are returned. */
  write(writes: readonly Write[]): Promise<readonly Conflict[]>;
  /**
   * Resolves once no write of several items is partway through storing this one, and says whether the item exists. A
   * store whose readers always see a write whole does not have it.
   */
  awaitWrite?(key: ItemKey): Promise<boolean>;
  /** A number that changes with each write to the subscribers' registrations. Only a store with one writer has it. */
  registryVersion?(): number;
  /** Watches for writes to these partitions. A target that cannot notice writes wakes the watcher at intervals. */
  watch(partitions: readonly string[]): Watch;
}

export interface Watch {
  /** Resolves when it is worth reading again, and after `ms` at the latest. `stop` says to wait no longer. */
  next(ms: number): Promise<unknown>;
  close(): void;
}

export interface Blobs {
  put(name: string, text: string): Promise<void>;
  get(name: string): Promise<string>;
  /** Does nothing if it is not there. */
  delete(name: string): Promise<void>;
  /** The names that start with `prefix` and sort after `after`, in order. */
  list(prefix: string, after?: string): Promise<Page<string>>;
  /**
   * A page of the deleted blobs that can be brought back. Unless it is the last page, `last` is the next `after`. Only a
   * target that keeps earlier versions has it.
   */
  listDeleted?(
    prefix: string,
    after?: string,
  ): Promise<{ readonly names: readonly string[]; readonly last?: string }>;
  undelete?(name: string): Promise<void>;
}

/** What a queue carries: a small JSON object. */
export interface Message {
  readonly kind: string;
}

export interface Wakeup<M extends Message = Message> {
  /** The id of the function whose queue it is. */
  readonly queue: string;
  /** Messages of one group are delivered in order, to one invocation at a time. Up to 100 ASCII characters. */
  readonly group: string;
  /** A queue may drop a message equal to one of the last five minutes. */
  readonly message: M;
  /** Epoch milliseconds before which it is not delivered. */
  readonly at?: number;
}

export interface Queues {
  /**
   * Resolves once all are accepted. A message for a queue that no longer exists is dropped. `bestEffort` is for
   * messages that the relay sends too: none is kept for a queue that a deploy may be about to create. `relayed` says
   * that the relay has made them from its present batch of writes, and would make them again from the same batch.
   */
  send(
    wakeups: readonly Wakeup[],
    options?: { readonly bestEffort?: boolean; readonly relayed?: boolean },
  ): Promise<void>;
  /** About how many messages a function's queue holds, those being handled included. Timers do not count. */
  depth(queue: string): Promise<number>;
}

/** A message as a function gets it. */
export interface QueueRecord<M extends Message = Message> {
  readonly id: string;
  readonly message: M;
  /** The message was received before, so it may have crashed the function that received it. */
  readonly redelivered: boolean;
}

export interface BusEvent {
  readonly domain: string;
  /** Large data is left out, and `dataPath` is the API path that returns it. */
  readonly event: Omit<Envelope, 'data'> & { readonly data?: unknown; readonly dataPath?: string };
  /** A workflow's step recorded the event, so only subscribers with `hearsQuiet` are woken. */
  readonly quiet: boolean;
  /** The message group and the message with which a rule wakes its subscriber. */
  readonly group: string;
  readonly wake: Message;
  /**
   * The event does not wake its domain's shared function by itself. One of the events that are marked together has the
   * `wake` that stands for them all.
   */
  readonly merged?: { readonly wake?: Message };
  /** The subscribers that have already handled the event, and so are not woken. */
  readonly passed?: readonly string[];
}

export interface Bus {
  /** Resolves once all are accepted. */
  publish(events: readonly BusEvent[]): Promise<void>;
}

export interface Execution {
  readonly status: 'running' | 'succeeded' | 'failed' | 'timed-out' | 'aborted';
  readonly error?: string;
  readonly cause?: string;
}

/** State machines, named by their id in the plan. Inputs and outputs are JSON. */
export interface Workflows {
  /** Does nothing if an execution of that name exists. */
  start(machine: string, name: string, input: unknown): Promise<void>;
  /** Both do nothing if the task is already closed. */
  succeed(token: string, output: unknown): Promise<void>;
  fail(token: string, error: string, cause: string): Promise<void>;
  describe(machine: string, name: string): Promise<Execution | undefined>;
}

export interface Secrets {
  get(secret: Secret): Promise<string>;
  /** The key that encrypts the secrets which Baton stores. It is kept outside the store, and undefined until it is made. */
  sealingKey(): Promise<Uint8Array | undefined>;
  /** Returns the key that exists, if another process has made it first. */
  createSealingKey(): Promise<Uint8Array>;
}

export interface Clock {
  /** Epoch milliseconds. */
  now(): number;
  /** A short pause inside one invocation, such as a back-off. */
  sleep(ms: number): Promise<void>;
  /** Calls back after `ms`, unless the returned function is called first. */
  after(ms: number, callback: () => void): () => void;
}

/** A line of a handler's `log`, with the fields that Baton and the handler have added. */
export interface LogLine {
  readonly timestamp: string;
  /** `DEBUG`, `INFO`, `WARN` or `ERROR`. */
  readonly level: string;
  readonly message: string;
  readonly [field: string]: unknown;
}

export interface Monitor {
  /** One structured log line, for failures alone. Event data never goes in. */
  report(what: string, fields: Readonly<Record<string, string | number | boolean | undefined>>): void;
  /** Takes the lines of handlers that have no `logger`. Default: each is written to standard output. */
  log?(line: LogLine): void;
}

/** The report of messages that their `subscriber` no longer reads. A target with alarms sets one off for it. */
export const STRANDED = 'messages-stranded';
