import type { App, Modules } from '../../model/app.ts';
import type { Caller } from '../../model/auth.ts';
import { MAX_SKEW_MS } from '../ports/moment.ts';
import type { Ports, QueueRecord } from '../ports/ports.ts';
import type { Remotes } from '../ports/remotes.ts';
import type { LogId } from '../store/keys.ts';
import type { FunctionPlan, Plan, Wiring } from './plan.ts';

/** A deployed stage, as an operator knows it. */
export interface StageName {
  /** `{name}-{stage}`. */
  readonly name: string;
  readonly account: string;
  readonly region: string;
}

/** The few things that the targets choose differently. */
export interface Settings {
  /** How many races for a log a publisher may lose before it gets a 429. `MAX_CONFLICTS` applies in any case. */
  readonly publishRaces: number;
  /** How long a worker may trust what it read of its registration, such as not being paused. */
  readonly registrationCacheMs: number;
  /** No reply comes through a queue sooner than this, so a request does not look for one before. Default: 0. */
  readonly quickestReplyMs?: number;
  /** How long an index may take to list a new log. Default: 0. */
  readonly indexLagMs?: number;
  /** One partition of an index takes only so many writes, so a view spreads its sorted indexes. Default: false. */
  readonly spreadsIndexes?: boolean;
  /** How many runs a reconciliation may have checked in a second. Default: any number. */
  readonly runChecksPerSecond?: number;
  /** How long a blob stays after its record was replaced, so that a backup of the store can be restored. Default: 0. */
  readonly keepUnusedBlobsMs?: number;
  /** Whether webhooks may be sent to this machine. */
  readonly allowLoopback: boolean;
  /** Aborted, with an `Unavailable`, when this process is about to end by a clean stop. */
  readonly stopping?: AbortSignal;
  /** The old version has stopped before a deploy's checks run, so nothing is stored during them. Default: false. */
  readonly stopsBeforeDeploy?: boolean;
  /** How long to wait for invocations that may still write to a view's retired generation. Default: an invocation's length. */
  readonly retireWaitSeconds?: number;
  /**
   * A name for this process, if it is the only one that can use the store. Work that is recorded under another name
   * then belongs to a process that has died.
   */
  readonly soleProcess?: string;
  /** The apps whose events may be published here, because a local run or a test stands in for them. Default: none. */
  readonly standsInFor?: readonly string[];
  /** Where clients connect for live views. Default: the server that they asked. */
  readonly socketUrl?: string;
  /** Left out on the embedded target. */
  readonly stage?: StageName;
}

/** The state of a log, with its row in each view of one log, or else a row across logs. */
export type StateOrRow = LogId | { readonly view: string; readonly key: string };

/** Is told of each state and each row that a reader returns. */
export type OnRead = (from: StateOrRow, value: unknown) => void;

export interface ReaderOptions {
  /** Who will get the answer. */
  readonly caller?: Caller;
  /** The handler runs in an HTTP request, and not behind a queue. */
  readonly inRequest?: boolean;
  readonly onRead?: OnRead;
}

/** For each kind of declaration that can be listed in `reads`, the function that makes its reader. */
export type ReaderFactories = Readonly<
  Record<string, (runtime: Runtime, definition: never, options: ReaderOptions) => unknown>
>;

/** What the engine runs on. One per process. */
export interface Runtime extends Ports {
  readonly wiring: Wiring;
  readonly settings: Settings;
  /** Only the functions of a `share` or a `remote` use it. */
  readonly remotes?: Remotes;
  /** Empty in a function whose handler reads nothing, so that its bundle stays small. */
  readonly readers: ReaderFactories;
  /** A test's replacements for services and secrets, by name. Each process has a map of its own. */
  readonly services: Map<string, unknown>;
}

/** Handles a batch from its queue by `deadline` (epoch ms), and returns the ids of the records to deliver again. */
export type Receiver = (records: readonly QueueRecord[], deadline: number) => Promise<readonly string[]>;

export interface FunctionContext {
  readonly runtime: Runtime;
  readonly self: Pick<FunctionPlan, 'id' | 'files' | 'settings' | 'config'>;
  /** At least the modules of `self.files`. */
  readonly modules: Modules;
}

/** The `create` export of each `*handler.ts`. It runs once per process and does no I/O. */
export type HandlerFactory = (context: FunctionContext) => Receiver;

/** The definition that a function was made for: the default export of its first file. */
export function definitionOf<D>({ self, modules }: FunctionContext): D {
  return modules[self.files[0] ?? '']?.default as D;
}

/** How long a handler may take for one event. */
export function handlerSeconds({ settings }: Pick<FunctionPlan, 'settings'>): number {
  return settings.timeoutSeconds ?? 30;
}

/** How long one invocation lasts: a handler's full time, and room to start further events and to commit. */
export function invocationSeconds(fn: Pick<FunctionPlan, 'settings'>): number {
  return handlerSeconds(fn) + 30;
}

/** After this long, every invocation that is running now has ended, and the indexes list what it has stored. */
export function settleMs({ plan, runtime }: Deployment): number {
  const longest = Math.max(...plan.functions.map(invocationSeconds));
  return longest * 1000 + MAX_SKEW_MS + (runtime.settings.indexLagMs ?? 0);
}

/** What a deploy's steps are given. They may read and write the whole store, but may not send to queues. */
export interface Deployment {
  readonly runtime: Runtime;
  readonly app: App;
  readonly plan: Plan;
  /** The event types whose present shape `baton check --update --force` has recorded. */
  readonly neverStored?: readonly string[];
  /** Throws if the target cannot take events now. For a target that can run out of space. */
  checkHealth?(): Promise<void>;
}
