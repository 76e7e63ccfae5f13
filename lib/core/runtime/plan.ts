import type { Debounce } from '../../model/processor.ts';
import type { Secret } from '../../model/services.ts';
import type { OutsideRule } from '../../model/source.ts';
import type { FunctionSettings } from '../../model/subscriber.ts';
import type { Batch } from '../../model/views/index.ts';
import type { Pointers } from '../ports/ports.ts';

/** An app's wiring as plain data. Both targets are built from it. */
export interface Plan {
  readonly wiring: Wiring;
  readonly functions: readonly FunctionPlan[];
  readonly httpFunctions: readonly HttpFunctionPlan[];
  readonly machines: readonly MachinePlan[];
  /** What the API's read-only function needs to serve views and queries. */
  readonly viewGrants: Grants;
  /** What the relay needs beside the logs. */
  readonly relayGrants: Grants;
  /** For each event type, the subscribers that its writer wakes ahead of the relay. */
  readonly earlyListeners: Readonly<Record<string, readonly string[]>>;
  /** For the console's map and the generated documents. */
  readonly nodes: readonly NodePlan[];
  /** One for each app that this one shares events with. */
  readonly feeds?: readonly FeedPlan[];
  /** One for each app that this one reads. */
  readonly remotes?: readonly RemotePlan[];
}

export interface FeedPlan {
  readonly reader: string;
  readonly types: readonly string[];
  /** The subscriber, and the function, that copies the events to the feed. A feed without types has none. */
  readonly subscriber?: string;
  /** What it takes to answer this reader. */
  readonly grants: Grants;
}

export interface RemotePlan {
  readonly app: string;
  /** Under the owner's names. */
  readonly types: readonly string[];
  /** The subscriber, and the function, that asks the owner. */
  readonly puller: string;
}

/** The part of the plan that running functions need. */
export interface Wiring {
  /** `direct`: the relay wakes queues itself, and only shared events go to the bus. */
  readonly fanOut: 'bus' | 'direct';
  readonly domains: readonly string[];
  readonly events: Readonly<Record<string, EventRoute>>;
  readonly commands: Readonly<Record<string, CommandRoute>>;
  readonly subscribers: Readonly<Record<string, SubscriberPlan>>;
  /** The types that workflows wait for. With `any-key`, a step's `key` picks the run. */
  readonly waits?: Readonly<Record<string, 'own-key' | 'any-key'>>;
  /** The types whose messages get pointers. */
  readonly pointers?: Pointers;
  /** Some type declares `personal`. A function that loads only a part of the app cannot see that for itself. */
  readonly personal?: true;
}

export interface EventRoute {
  readonly domain: string;
  readonly stream: string;
  readonly shared: boolean;
  readonly open: boolean;
}

export interface CommandRoute {
  readonly domain: string;
  /** The subscriber that carries it out. */
  readonly handler: string;
  /** The stream of that subscriber, if it is an aggregate. */
  readonly stream?: string;
  readonly open: boolean;
}

/**
 * Where a subscriber's progress on a log lives.
 * - `log`: inside its commits to that log.
 * - `outbox`: inside its commits to a private log, which also hold what it sends elsewhere.
 * - `item`: in an item of its own.
 * - `view`: in the item that is also its view of that key.
 */
export type CheckpointLocation = 'log' | 'outbox' | 'item' | 'view';

/** A consumer of logs. Its function and its queue have its id, unless it has `servedBy`. */
export interface SubscriberPlan {
  readonly id: string;
  readonly domain: string;
  /** Whether it reads a log's events, or the outbox messages in the log that are addressed to it. */
  readonly input: 'events' | 'sends';
  /** The types that it handles. */
  readonly on: readonly string[];
  /** The streams that it follows, with its checkpoint location for each. */
  readonly homes: Readonly<Record<string, CheckpointLocation>>;
  /**
   * On these streams, a location of `item` or `outbox` that a deploy has recorded overrides `homes`. The plan of a
   * loaded cursor already has the override.
   */
  readonly unpinned?: readonly string[];
  /** `deploy`: it skips events from before it first listened to their type. */
  readonly start: 'deploy' | 'beginning';
  /** With `deploy`: the types that it has at its first deploy start from the beginning instead. */
  readonly takesHistory?: boolean;
  readonly debounce?: Debounce;
  readonly batch?: Batch;
  /** Whether it also gets the events that workflow steps record. */
  readonly hearsQuiet: boolean;
  /** For a processor of commands: the streams to which it appends its events itself. */
  readonly appendsTo?: readonly string[];
  /** The function that tries to repair what it fails on. */
  readonly repairer?: string;
  /** Its place among those that commit to one log for the same event. After a lost race they go in this order. */
  readonly turn?: number;
  /** The function that it shares with other subscribers. */
  readonly servedBy?: string;
  /**
   * Its side cursors may keep their positions in the shared items of `owner`. A worker that knows that a cursor does so
   * sets `always`, and so saves the read of that cursor's own item.
   */
  readonly sharedProgress?: { readonly owner: string; readonly always?: boolean };
  /** Its own limits, and the throttles of its services. */
  readonly limits?: readonly LimitPlan[];
  /** The name of the view that it keeps. */
  readonly view?: string;
  /** The name of a workflow or a topic, under which it stores its runs or its copies. */
  readonly storesUnder?: string;
  /** For a workflow with `startAgain`: the type whose events wait for the end of a run. */
  readonly startsAgainOn?: string;
  /** For a view across logs that follows personal events: a hash of what decides which rows have their data. */
  readonly keyedBy?: string;
  /** A hash of an aggregate's or a projection's code, which shows whether a snapshot or a view is outdated. */
  readonly fingerprint?: string;
}

/** A throttle, or without `seconds` a concurrency limit. Subscribers that list one name share the limit. */
export interface LimitPlan {
  readonly name: string;
  readonly permits: number;
  readonly seconds?: number;
  /** Set if each value of `by` has that many permits. It is a digest of `by`, so that a deploy notices a change. */
  readonly by?: string;
}

export interface FunctionPlan {
  readonly id: string;
  /** A function without a domain belongs to the platform's stack. */
  readonly domain?: string;
  /** The module whose `create` makes what it runs: a path in `lib`, without its extension. */
  readonly handler: `${string}handler`;
  /** Whether the user's declaration lists anything in `reads`. */
  readonly reads?: boolean;
  /** Whether its subscriber has limits, so that a target must wrap its handler in `withLimits`. */
  readonly limited?: boolean;
  /** Whether it needs the whole wiring, and not just the parts that its grants name. */
  readonly needsWholeWiring?: boolean;
  /** The most messages that one invocation gets. Default: as many as the queue gives. */
  readonly batchSize?: number;
  /** The rule that feeds its queue from a bus outside the app. */
  readonly outsideRule?: OutsideRule;
  /** The app's files that it loads. */
  readonly files: readonly string[];
  readonly description: string;
  /** Middleware is code, so the function takes it from the definition in its first file. */
  readonly settings: Omit<FunctionSettings, 'middleware'> & { readonly hasMiddleware?: boolean };
  /** What it may do besides consuming its own queue. */
  readonly grants: Grants;
  /** Plain data for the handler. */
  readonly config?: unknown;
}

/** A function that serves the routes which name it in `servedBy`, with no grants but its own. */
export interface HttpFunctionPlan extends Pick<FunctionPlan, 'id' | 'description' | 'grants' | 'reads'> {
  /** Whether it has routes for signed-in callers, and so needs the code that verifies tokens. */
  readonly checksTokens?: boolean;
  readonly settings?: Pick<FunctionSettings, 'memoryMb' | 'environment' | 'vpc' | 'unbundled'>;
}

/** What a function may touch. */
export interface Grants {
  /** Partitions of the store, with their blobs: a whole name, or a prefix that ends in `*`. */
  readonly read?: readonly string[];
  readonly write?: readonly string[];
  readonly delete?: readonly string[];
  /** Logs whose commits' blobs it may delete. */
  readonly deleteBlobs?: readonly string[];
  /** May look up keys in the indexes. */
  readonly lookup?: boolean;
  /** May list every item and every blob, and delete the blobs that 0.1.0 wrote for records. Only erasure needs it. */
  readonly scan?: boolean;
  /** The functions whose queues it may send to, now or by a timer. `*` is all of them. */
  readonly wake?: readonly string[];
  /** The functions whose queues it may send to right after a write, ahead of the relay. It may not set their timers. */
  readonly wakeEarly?: readonly string[];
  /** May ask how many messages any function's queue holds. */
  readonly queueDepths?: boolean;
  /** The machines that it may start, describe and answer. */
  readonly machines?: readonly string[];
  /** The machines that it may only start. */
  readonly starts?: readonly string[];
  /** The other apps whose feeds it may read. */
  readonly pulls?: readonly string[];
  /** The other apps that it may tell that their feeds have grown. */
  readonly wakesReaders?: readonly string[];
  readonly secrets?: readonly Secret[];
  /** May read the stage's sealing key, or also make it. */
  readonly sealingKey?: 'read' | 'create';
  /** Variables to copy from the deploying shell. */
  readonly environment?: readonly string[];
  readonly extra?: FunctionSettings['grants'];
}

/** Whom one function wakes right after its writes. */
export interface EarlyWakeups {
  readonly queues: readonly string[];
  /** By event type. */
  readonly listeners: Readonly<Record<string, readonly Pick<SubscriberPlan, 'id' | 'hearsQuiet'>[]>>;
}

export interface MachinePlan {
  readonly id: string;
  readonly domain: string;
  /** Amazon States Language. `${queue:ID}` stands for the URL of function ID's queue. */
  readonly definition: object;
  /** The functions whose queues it sends to. */
  readonly queues: readonly string[];
  /** The function that is sent `{ kind: 'execution-ended', machine, name, status }` when a run does not succeed. */
  readonly watcher: string;
}

/** One box on the app's map. */
export interface NodePlan {
  readonly id: string;
  /** `processor`, `aggregate`, `projection`, `workflow` and so on. */
  readonly kind: string;
  /** What the API calls it, where that is not its id: a view's or a workflow's name, an aggregate's stream. */
  readonly name?: string;
  readonly domain: string;
  readonly file: string;
  readonly description?: string;
  readonly on: readonly string[];
  readonly emits: readonly string[];
}
