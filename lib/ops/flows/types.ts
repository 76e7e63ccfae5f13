import type { WaitReason } from '../../core/log/index.ts';
import type { Wiring } from '../../core/runtime/index.ts';
import type { NodeWithAudience } from '../../features/workflows/index.ts';
import type { Envelope, MessageType, Refusal } from '../../model/messages.ts';
import type { Secret } from '../../model/services.ts';

/** What must exist on AWS for an app to work. `baton doctor` checks it. */
export interface AppNeeds {
  readonly fanOut: Wiring['fanOut'];
  /** The ids of the functions that read a queue. */
  readonly functions: readonly string[];
  readonly secrets: readonly Pick<Secret, 'kind' | 'name' | 'store'>[];
}

/** What an app consists of. */
export interface AppMap {
  readonly domains: readonly string[];
  readonly streams: readonly string[];
  readonly nodes: readonly NodeWithAudience[];
  readonly messages: readonly MessageInfo[];
  /** The HTTP routes that the app adds. */
  readonly routes: readonly RouteInfo[];
  /** The apps that read this one's events, and those whose events it reads. It is left out if there are none. */
  readonly apps?: readonly OtherApp[];
}

export interface OtherApp {
  readonly name: string;
  /** The ids of the nodes that share events with it. */
  readonly shares: readonly string[];
  /** The id of the node that reads its events. */
  readonly remote?: string;
}

export interface RouteInfo {
  /** The id of the route's node in the map. */
  readonly id: string;
  readonly method: string;
  readonly path: string;
  readonly description?: string;
  /** The route accepts only requests that a provider has signed. */
  readonly signed: boolean;
  /** The route accepts only signed-in callers. */
  readonly forCallers: boolean;
}

export interface MessageInfo
  extends Pick<MessageType, 'kind' | 'type' | 'domain' | 'description' | 'version' | 'open' | 'shared'> {
  readonly file: string;
  /** The stream of an event, or of the aggregate that decides a command. */
  readonly stream?: string;
  /** The message's key is not in its data, so a sender must give one. */
  readonly needsKey: boolean;
  /** JSON Schema 2020-12. */
  readonly schema: Record<string, unknown>;
}

/**
 * How far one subscriber has got with one message.
 * - `skipped`: the message is older than the subscriber.
 * - `pending`: queued or running.
 * - `scheduled`: it is to be delivered at `due`.
 * - `waiting`: it or an earlier message of its log is held back, and `reason` says why.
 * - `offered`: a pull subscription's consumer has not acknowledged it yet.
 * - `held`: an earlier message of the log has failed.
 * - `failed`: it has an open incident.
 */
export type HandlingState =
  | 'done'
  | 'skipped'
  | 'discarded'
  | 'pending'
  | 'paused'
  | 'scheduled'
  | 'waiting'
  | 'offered'
  | 'retrying'
  | 'repairing'
  | 'held'
  | 'failed';

export interface HandlingStatus {
  readonly state: HandlingState;
  readonly due?: string;
  readonly reason?: WaitReason;
  /** The open incident: the message's own, or the one that holds it. */
  readonly incident?: string;
  readonly error?: string;
  readonly attempts?: number;
  /** A person or a rule changed the data that this subscriber got. */
  readonly corrected?: boolean;
  readonly reply?: { readonly result?: unknown; readonly refusal?: Refusal };
}

export interface RunLink {
  readonly workflow: string;
  readonly key: string;
  readonly status: string;
  readonly compensating?: boolean;
  /** The steps of a compensated run that were carried out and not undone. */
  readonly notUndone?: readonly string[];
  /** The event is of the type that starts a run, and started none because its key already had this run. */
  readonly ignored?: boolean;
}

export interface Handling extends HandlingStatus {
  readonly subscriber: string;
  /** The subscriber handled this message, but no longer takes messages of its type. */
  readonly former?: boolean;
  /** The workflow run that the message started or continued. */
  readonly run?: RunLink;
  readonly effects: readonly FlowMessage[];
}

/** An event or a command in a flow. Large data is left out. */
export interface FlowMessage extends Omit<Envelope, 'data'> {
  readonly kind: 'event' | 'command';
  readonly data?: unknown;
  /** The time since the flow's first message. */
  readonly offsetMs: number;
  readonly handlings: readonly Handling[];
}

/** A `waiting` flow needs a time, a signal, a consumer or a person's answer. A `stuck` flow needs an operator. */
export type FlowStatus = 'finished' | 'running' | 'waiting' | 'stuck';

/** Everything that followed from one outside request. */
export interface Flow {
  readonly correlationId: string;
  readonly status: FlowStatus;
  /** The time from the first message to the last one that is not in the future. */
  readonly durationMs: number;
  /** A limit or an imported event ended the search, so effects may be missing, and `status` ignores those. */
  readonly partial: boolean;
  /**
   * The flow looks finished, but is so recent that the index may still lack a delayed message or one from a workflow.
   */
  readonly provisional: boolean;
  readonly root: FlowMessage;
  /** Further messages of the flow whose causes are in other apps. It is left out if there are none. */
  readonly otherRoots?: readonly FlowMessage[];
}

/** A message from which a flow can be traced. */
export type FlowSummary = Pick<
  FlowMessage,
  'id' | 'correlationId' | 'type' | 'stream' | 'key' | 'time' | 'data'
>;

/** One page of the flows that a search found. */
export interface FoundFlows {
  readonly flows: readonly FlowSummary[];
  /** Set when no index had the text: the number of logs whose latest messages were searched for it. */
  readonly searchedLogs?: number;
  /** Pass this to continue the search in older logs. */
  readonly cursor?: string | null;
}

/** The view rows and workflow runs that a search text matches. */
export interface Matches {
  readonly rows: readonly { readonly view: string; readonly key: string }[];
  readonly runs: readonly RunLink[];
}

export interface LogPosition {
  /** The sequence of the log's last event. */
  readonly end: number;
  /** The sequence of the event that was asked for. Null if it was not found. */
  readonly sequence: number | null;
}

/** The messages that are due and not handled yet, in the logs that were read. */
export interface Backlog {
  readonly pending: number;
  readonly oldestAt?: string;
  /** How many of the pending messages flow control holds back, and why. That is no fault. */
  readonly heldBack?: { readonly count: number; readonly reasons: readonly WaitReason[] };
  /** False if only a part was read, so that more messages may be pending, and older ones. */
  readonly exact: boolean;
}

export interface SubscriberLag extends Backlog {
  readonly id: string;
  readonly paused: boolean;
  /** Its open incidents, counted up to `LagReport.incidentLimit`. */
  readonly incidents: number;
  /** The id of the function whose queue serves it. A domain's views share one. */
  readonly queue: string;
  /** The approximate number of wake-ups in its queue, for all logs. A paused subscriber drops its wake-ups. */
  readonly queued: number;
  readonly sampledLogs: number;
}

/** How far this app is behind another, as of that app's last answer. */
export interface RemoteLag {
  readonly app: string;
  /** The subscriber that asks it. */
  readonly subscriber: string;
  readonly paused: boolean;
  /** How many entries of the feed were still to come, and the time of the oldest. */
  readonly pending: number;
  readonly oldestAt?: string;
  readonly answeredAt?: string;
  /** Every request since this time has failed, the last one with `error`. */
  readonly failingSince?: string;
  readonly error?: string;
  /** The wanted types that it does not share. */
  readonly refused: readonly string[];
}

export interface LagReport {
  /** Of each stream, the `logs` newest logs are read, or `pausedLogs` for a paused subscriber. */
  readonly sample: { readonly logs: number; readonly pausedLogs: number; readonly commits: number };
  readonly incidentLimit: number;
  readonly subscribers: readonly SubscriberLag[];
  /** It is left out if the app reads no other. */
  readonly remotes?: readonly RemoteLag[];
}

/** What waits for a person: open incidents and open tasks, each counted up to `limit`. */
export interface Attention {
  readonly incidents: number;
  readonly tasks: number;
  readonly limit: number;
}
