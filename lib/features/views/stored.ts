import type { Goal, Walk } from '../../core/delivery/index.ts';
import type { Failure, ItemKey } from '../../core/ports/index.ts';
import type { Registration } from '../../core/runtime/index.ts';
import { digest, type LogId, partitions, sortable } from '../../core/store/index.ts';
import type { AnyIndex } from '../../model/views/projection.ts';

// The keys and shapes that views store or send. Deployed stages hold them, so their field names must not change.

/** One build of a view from its logs. Its id is also the branch of its cursors. */
export interface Generation {
  /** A number from 1. */
  readonly id: string;
  /**
   * - `building`: it follows the logs, and is not complete yet.
   * - `live`: readers use it. It gets no more events once its code has been replaced.
   * - `outgoing`: it has been replaced, but gets events until every reader has switched.
   * - `retired`: it is waiting to be deleted.
   */
  readonly status: 'building' | 'live' | 'outgoing' | 'retired';
  /** The fingerprint of the code that it was started for. */
  readonly fingerprint: string;
  /** Its rows keep these indexes, whatever later code declares. */
  readonly indexes: readonly AnyIndex[];
  /** Over how many partitions each index is spread. Default: one each. */
  readonly shards?: readonly number[];
  /** The stream whose logs have a row each, or null if its rows are of another kind. 0.1.0 did not store this. */
  readonly rowsOf?: string | null;
  /** Its cursors keep their positions in shared items. That never changes, and 0.1.0 started no such generation. */
  readonly sharesProgress?: boolean;
  /** The id of the job that fills it. */
  readonly job?: string;
}

export interface ViewRegistration extends Registration {
  /** The newest comes first. Read them with `generationsIn`. */
  readonly generations?: readonly Generation[];
}

/**
 * Stands before the stored fingerprint of a generation that shares its progress. 0.1.0 cannot find such progress and
 * would count every event again. With this mark it takes the generation for that of other code, and leaves it alone.
 */
const SHARED_MARK = 'shared:';

export function generationsIn(registration: ViewRegistration | undefined): Generation[] {
  return (registration?.generations ?? []).map((one) => ({
    ...one,
    fingerprint: one.fingerprint.replace(SHARED_MARK, ''),
  }));
}

/** The id of the function that a domain's views share, which also owns their shared progress. */
export function viewsOf(domain: string): string {
  return `${domain}._views`;
}

/** A view's id starts with the domain in which it was first declared, so a move leaves its progress where it is. */
export function progressOwnerOf(subscriber: string): string {
  return viewsOf(subscriber.split('.', 1)[0] ?? '');
}

export function withGenerations(
  registration: ViewRegistration,
  generations: readonly Generation[],
): ViewRegistration {
  const branches = generations.filter(({ status }) => status !== 'retired').map(({ id }) => id);
  const marked = generations.map((one) =>
    one.sharesProgress && one.fingerprint ? { ...one, fingerprint: SHARED_MARK + one.fingerprint } : one,
  );
  return { ...registration, generations: marked, branches };
}

export type TableIndex = AnyIndex & { readonly shards?: number };

/** Where one generation keeps its rows. */
export interface Table {
  /** The partition key. A row's own key is its sort key. */
  readonly rows: string;
  readonly indexes: readonly TableIndex[];
}

export function tableOf(
  subscriber: string,
  { id, indexes, shards }: Pick<Generation, 'id' | 'indexes' | 'shards'>,
): Table {
  const spread = shards && indexes.map((index, number) => ({ ...index, shards: shards[number] }));
  return { rows: partitions.view(subscriber, id), indexes: spread ?? indexes };
}

/** By `{stream}#{key}`, the sequence of the last event of that log which a row includes. */
export type Sources = Readonly<Record<string, number>>;

/** The body of a row across logs, in a view that hears personal data. */
export interface Trace {
  /** The newest sources. */
  readonly logs: Sources;
  /** How many records hold older sources. */
  readonly lists?: number;
  /** The row would be different if one of its events had been erased. */
  readonly personal?: true;
}

/** The partition with what a generation keeps for erasures. `rows` is the partition of its rows. */
export function tracesOf(rows: string): string {
  return `${rows}#trace`;
}

/** Holds older `Sources` of a row. The numbers start at 1. */
export function sourcesKey({ pk, sk }: ItemKey, number: number): ItemKey {
  return { pk: tracesOf(pk), sk: `row#${digest(sk)}#${sortable(number)}` };
}

/**
 * A cursor's note in its shared progress: the keys of rows that erasing an event would change, with the sequences of the
 * events that went to just those rows.
 */
export type KeysNote = readonly (readonly [keys: readonly string[], sequences: readonly number[]])[];

/** Holds such keys for one event that is not in a `KeysNote`. */
export function personalKeysKey(rows: string, { stream, key }: LogId, sequence: number): ItemKey {
  return { pk: tracesOf(rows), sk: `event#${digest(stream, key)}#${sortable(sequence)}` };
}

/** Holds the number of the newest generation that a rebuild must replace before this erasure can succeed. */
export function unerasedKey(subscriber: string, erasure: string): ItemKey {
  return { pk: partitions.view(subscriber, 'unerased'), sk: erasure };
}

/** The record that carries a wake-up which was postponed during a deploy, or the notice of an erased row. */
export function postponedKey(subscriber: string, nonce: string): ItemKey {
  return { pk: partitions.view(subscriber, 'put-off'), sk: nonce };
}

export interface Hook {
  readonly hook: 'activate' | 'drop';
  readonly generation: string;
}

/** Asks an external projection's own function, which can reach its database, to run a hook. */
export interface HookMessage extends Hook {
  readonly kind: 'hook';
  readonly nonce: string;
}

export interface HookOutcome {
  readonly nonce: string;
  readonly error?: Failure;
}

/** The record in which the function leaves a hook's outcome. */
export function hookKey(subscriber: string, { hook, generation }: Hook): ItemKey {
  return { pk: partitions.view(subscriber, generation), sk: hook };
}

export interface RebuildParams {
  readonly view: string;
  readonly subscriber: string;
  readonly generation: string;
}

export interface RebuildState {
  /** `deleting` is the work of a `cleanup` job, which has the same parameters. A rebuild of 0.1.0 did it itself. */
  readonly phase: 'counting' | 'waiting' | 'filling' | 'activating' | 'retiring' | 'deleting';
  readonly walk?: Walk;
  /** The walk over the logs that the live generation has handled. Only a rebuild that does not wait for the index has it. */
  readonly known?: Walk;
  /** Cursors that were woken and have not caught up. */
  readonly behind?: readonly Goal[];
  /** How many of those cursors wait for a retry or a person. */
  readonly held?: number;
  /** How many events those cursors have yet to pass. */
  readonly eventsLeft?: number;
  /** The sum of the fraction of its log that each has passed, so that a long log moves a progress bar. */
  readonly partlyDone?: number;
  /** The number of steps in a row in which no cursor moved. */
  readonly idle?: number;
  /** Why an external projection's hook has failed so far. */
  readonly problem?: string;
}

/** The function that tells the watchers of live views about changes. Only an app with such a view has it. */
export const LIVE_FUNCTION = 'platform.live';

/** Stored with the row that it describes. It holds hashes, and none of the row's data. */
export interface RowChanged {
  readonly kind: 'row-changed';
  readonly view: string;
  /** Where the watchers are filed whom it may concern. */
  readonly audiences: readonly string[];
  /** The marks that the row has both before and after. */
  readonly common: readonly string[];
  /** The other marks of the row before, and after. A row that appears or is removed has one version. */
  readonly versions: readonly (readonly string[])[];
  /** The row has a new place in an index, which a list may not show at once. */
  readonly reindexed?: true;
  /** The change counts only if this generation is live. */
  readonly ifLive?: string;
}

export type LiveMessage = { readonly nonce: string } & (
  | RowChanged
  | { readonly kind: 'view-changed'; readonly view: string }
  | { readonly kind: 'deployed' }
);

/** Tells the jobs function that this code of a view is running, and has no generation. */
export interface OutdatedMessage {
  readonly kind: 'view-outdated';
  readonly subscriber: string;
  readonly fingerprint?: string;
  /** The time for which it was sent. Messages of one minute are equal, so a queue keeps only the first. */
  readonly at: number;
}
