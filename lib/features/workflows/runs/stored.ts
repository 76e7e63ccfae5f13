// The record of a run, and the indexes that list runs. A run's partition is `run#<workflow>#<id>`:
//   run               Run
//   input, result     Versioned
//   earlier#<number>  EarlierRun, if the workflow has started again for the key
// The `stored-*.ts` files beside this one have the rest. Deployed stages hold these items, so the keys and the field
// names are frozen, even where the code now uses another word (`letters`, `trouble`, `lap`, `mail`).
import type { Provenance } from '../../../core/contracts/index.ts';
import type { IndexEntry } from '../../../core/ports/index.ts';
import { type IndexPartition, shardedEntry, sortable, TIME_SHARDS } from '../../../core/store/index.ts';
import type { RunAddress, RunName } from './names.ts';
import type { RunStatus } from './status.ts';
import type { OpenStep } from './stored-steps.ts';

/** A run that is partly compensated is stored as `compensated`, with `notUndone`. */
export type StoredStatus = Exclude<RunStatus, 'partly-compensated'>;

/** The status under which a run is shown and listed. */
export function statusOf({ status, notUndone, cancelled }: Outcome): RunStatus {
  return status === 'compensated' && notUndone && cancelled ? 'partly-compensated' : status;
}

type Outcome = Pick<Run, 'status' | 'notUndone' | 'cancelled'>;

/** The state of a run. It holds no inputs or results, so its size depends only on the workflow's steps. */
export interface Run extends RunName, RunAddress {
  readonly key: string;
  /** The shape of the graph on which the run started. */
  readonly shape: string;
  provenance: Pick<Provenance, 'correlationId' | 'causationId' | 'hops'>;
  readonly parent?: RunName & RunAddress & { readonly key: string };
  /** Unset on a run that 0.1.0 started, and on the runs that it calls. Only views and topics get their commands' events. */
  readonly followsHeardBy?: boolean;
  /** Set on each run of a key but the first. */
  readonly again?: {
    /** Counts the key's runs, so it is 2 or more. */
    readonly number: number;
    /** The steps up to this number belong to the earlier runs. */
    readonly afterStep: number;
    /** The event that started the run. Messages that came before it are not for this run. */
    readonly from: Arrival;
  };
  readonly startedAt: number;
  status: StoredStatus;
  updatedAt: number;
  endedAt?: number;
  /** Set once the run has outlived its workflow's `keep`. It says whether its steps are gone yet. */
  readonly expired?: 'removing' | 'removed';
  /** When the run next checks that its execution is alive. */
  checkAt: number;
  /** The name of the state machine's current execution. */
  execution: string;
  /** By state, the task tokens that wait for an answer. The API never shows them. */
  tokens: Record<string, string[]>;
  /** By state, the steps that are in progress. */
  open: Record<string, OpenStep>;
  /** By state, the exit taken in this round: an error's name, or null for the next state. A new execution replays these. */
  left: Record<string, string | null>;
  /** Counts the times that any loop of the run has gone back. */
  lap: number;
  /** By state, the value of `lap` when the state's current round began. */
  since: Record<string, number>;
  /** By the state that ends a loop, how often that loop has gone back. */
  rounds: Record<string, number>;
  /** By the state that ends a `repeat`, the `results` of its round before. */
  previous?: Record<string, Record<string, number>>;
  /** How many steps have begun. */
  steps: number;
  /** By a step's name, the number of the step record that holds its result. */
  results: Record<string, number>;
  /** By type, the number up to which waits have consumed every buffered message. */
  taken: Record<string, number>;
  /** By type, the higher numbers that waits have consumed, having skipped a message that came too late. */
  takenAhead?: Record<string, number[]>;
  /** The numbers of the steps to compensate, in the order in which they finished. */
  undo: number[];
  /** The compensation that is in progress. */
  undoing?: OpenStep;
  /** Why the run is, or was, compensated. */
  failure?: string;
  /** A person or an event cancelled the run, or one that called it. */
  cancelled?: true;
  /** The steps of a compensated run that were carried out and not undone. */
  notUndone?: string[];
  /** Set while the run waits for a staged request that may cancel it: since when, and when it next looks. */
  awaitsStaged?: { readonly since: number; readonly lookAt: number };
  /** Set while the run is on hold behind an incident of its own. */
  trouble?: Hold;
  /** Rises whenever an erasure changes one of the run's items, so that no process uses an older copy. */
  readonly erasures?: number;
  /**
   * Set once an erasure has taken a quote out of another person's run, or has left null of a reply. By an item's sort key,
   * it has the fields and indexes with a placeholder that nobody has accepted yet. The empty name stands for the whole item.
   * The keys `order#<step>`, `order` and `picked#<step>` have no items. They say that a list no longer fits that step's results,
   * a loop's round, or what was picked from that step's message.
   */
  placeholders?: Record<string, readonly string[]>;
  /** The same for the placeholders that a person has accepted by a retry. */
  accepted?: Record<string, readonly string[]>;
  /** Set once an erasure has taken a quote out of it, and it is another person's. */
  hasLostQuote?: boolean;
  /** Crash recovery: how many recorded updates never finished, and which process may still run the last, until when. */
  attempt?: { readonly count: number; readonly due: number; readonly by?: string };
}

/** What is kept of a run once a later run has taken its key. Its steps stay where they are. */
export interface EarlierRun extends Outcome, Pick<Run, 'startedAt' | 'endedAt' | 'provenance'> {
  readonly number: number;
  readonly afterStep: number;
}

/** Stops a run until a person resolves its incident. */
export interface Hold {
  /** The key of the inbox message that has the incident. */
  readonly letter: string;
  readonly message: string;
  /** The execution is gone, so the run needs a new one to continue. */
  readonly restart: boolean;
}

/** How the `failure` of a run begins that its caller has cancelled. The caller's own follows. */
export const CALLER_FAILED = 'Its caller failed: ';

/** The type of the inbox message that a mediator sends itself to open an incident. Its data is a `RunFailed`. */
export const RUN_FAILED = 'WorkflowRunFailed';

export interface RunFailed {
  readonly workflow: string;
  readonly key: string;
  readonly code: string;
  readonly reason: string;
}

/** When a message came for a run. */
export interface Arrival {
  /** It rises with each message of a type. Where types compete, it rises across them, and so decides between equal times. */
  readonly number: number;
  readonly time: number;
}

/** The index and the partition that list a workflow's runs by their start time. */
export function runIndex(workflow: string, status?: RunStatus): IndexPartition {
  return status ? [1, `runs#${workflow}#${status}`, TIME_SHARDS] : [0, `runs#${workflow}`, TIME_SHARDS];
}

/** The index and the partition that list the runs that have not ended, sorted as `workflow/shape/id`. */
export const IN_FLIGHT = [2, 'runs-in-flight'] as const;

export function indexEntriesOfRun(run: Run): IndexEntry[] | undefined {
  const { workflow, id, shape, startedAt, endedAt, expired } = run;
  if (expired === 'removed') return undefined;
  const sort = `${sortable(startedAt, 14)}.${id}`;
  return [
    shardedEntry(runIndex(workflow), sort),
    shardedEntry(runIndex(workflow, statusOf(run)), sort),
    ...(endedAt === undefined ? [{ partition: IN_FLIGHT[1], sort: `${workflow}/${shape}/${id}` }] : []),
  ];
}
