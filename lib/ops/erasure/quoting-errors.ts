// A handler's progress has its last error, which may quote whatever the handler has read. In an app with `personal`, such
// progress is listed, and an erasure looks through the lists for the subject's values.

import pMap from 'p-map';
import { CALLS_AT_ONCE, cursorOfPartition } from '../../core/delivery/index.ts';
import {
  ERROR_COMMITS,
  ERROR_ITEMS,
  type EraserStep,
  erasedFailure,
  type Finding,
  isFirstVisit,
  listedIn,
  type Quotes,
  rewriteCommit,
  rewriteRecord,
} from '../../core/erasure/index.ts';
import { commitOf, encodeProgress, progressInItem } from '../../core/log/index.ts';
import { type Failure, type Item, type Ports, required } from '../../core/ports/index.ts';
import { type LogId, logOfPartition, lookupAfter, partitions, streams } from '../../core/store/index.ts';
import { snapshotEraser } from '../../features/aggregates/index.ts';
import { markRewritten, withoutErrors } from './logs.ts';
import { othersIn } from './own-values.ts';
import type { Pass } from './pass.ts';

const PAGE = { items: 100, commits: 100 };

/** Undefined if the error quotes nothing. `log` has the message that failed. */
async function withoutQuotes(
  pass: Pass,
  quotes: Quotes,
  log: LogId,
  error: Failure,
): Promise<Failure | undefined> {
  if (!quotes.fromFailure(error)) return undefined;
  const { values, hasSubject } = await othersIn(pass, log);
  // A dry run has counted the errors on the subject's own logs, which go as a whole.
  return hasSubject && pass.erasure.dryRun ? undefined : quotes.fromFailure(error, values);
}

export async function eraseErrorsInItems(pass: Pass, after: string | undefined): Promise<EraserStep<string>> {
  const { runtime } = pass.deployment;
  const quotes = await pass.erasure.notes.quotes();
  if (!quotes) return {};
  const page = await lookupAfter(runtime, ERROR_ITEMS, { after, limit: PAGE.items });
  const items = await runtime.store.getMany(page.items.map(({ pk, sk }) => ({ pk, sk })));

  async function erase(item: Item | undefined): Promise<Finding[]> {
    const progress = progressInItem(item);
    const { deliveryState } = progress;
    if (!item || !quotes || !deliveryState.error) return [];
    const { subscriber, ...log } = cursorOfPartition(item.pk);
    const error = await withoutQuotes(pass, quotes, log, deliveryState.error);
    if (!error) return [];
    const body = JSON.stringify(encodeProgress({ ...progress, deliveryState: { ...deliveryState, error } }));
    if (!pass.erasure.dryRun) await rewriteRecord(runtime, item, { body });
    return [{ place: 'quotes', where: `the error on ${log.stream}/${log.key}, for ${subscriber}` }];
  }

  const found = (await pMap(items, erase, { concurrency: CALLS_AT_ONCE })).flat();
  return { found, state: page.more ? (page.items.at(-1)?.sort ?? after) : undefined };
}

export interface CommitsState {
  readonly after?: string;
  /** The slot to go on from, among the commits that have carried the error of the next one in the list. */
  readonly from?: string;
}

/**
 * Follows one listed commit through those that have carried its error forward. Only the error in a log's last commit is
 * ever read, so the others lose their text whoever it is about, and no later erasure has to read them again.
 */
export async function eraseErrorsInCommits(
  pass: Pass,
  { after, from }: CommitsState = {},
): Promise<EraserStep<CommitsState>> {
  const { deployment, erasure } = pass;
  const { runtime } = deployment;
  const quotes = await erasure.notes.quotes();
  const [listed] = quotes ? (await lookupAfter(runtime, ERROR_COMMITS, { after, limit: 1 })).items : [];
  if (!quotes || !listed) return {};
  const log = required(logOfPartition(listed.pk), `the log of ${listed.pk}`);
  const { items, more } = await runtime.store.query(listed.pk, {
    from: from ?? listed.sk,
    limit: PAGE.commits,
  });
  const end = items.findIndex((item) => item.sk !== listed.sk && (isListed(item) || !hasError(log, item)));
  const carrying = end < 0 ? items : items.slice(0, end);
  const head = end < 0 && !more ? items.at(-1) : undefined;
  let isQuoting = false;
  for (const item of carrying) {
    const erased = new Map<string, Failure | undefined>();
    for (const error of errorsIn(log, item))
      erased.set(error.message, await withoutQuotes(pass, quotes, handledIn(log), error));
    isQuoting ||= [...erased.values()].some(Boolean);
    const body = withoutErrors(item, item === head ? ({ message }) => erased.get(message) : erasedFailure);
    if (!body || erasure.dryRun) continue;
    await rewriteCommit(runtime, item, undefined, body);
  }
  const last = carrying.at(-1);
  if (last && !erasure.dryRun && !streams.isInternal(log.stream) && (isQuoting || !head)) {
    // An aggregate's snapshots and cached states have a copy of a commit's header.
    const rewrittenAt = head ? await markRewritten(runtime, log) : commitOf(log, last).number + 1;
    await snapshotEraser.inLog?.(deployment, erasure, {
      log,
      messages: [],
      sent: [],
      changed: true,
      rewrittenAt,
    });
  }
  const where = `the error on ${log.stream}/${log.key}`;
  const found = isQuoting && isFirstVisit(erasure, where) ? [{ place: 'quotes', where }] : [];
  if (end < 0 && more) return { found, state: { after, from: `${items.at(-1)?.sk}.` } };
  const item = head || erasure.dryRun ? undefined : await runtime.store.get({ pk: listed.pk, sk: listed.sk });
  if (item && isListed(item))
    await rewriteCommit(runtime, { ...item, indexes: item.indexes?.with(ERROR_COMMITS[0], undefined) });
  return { found, state: { after: listed.sort } };
}

/** Lists the errors among these commits that were stored while the app had no `personal`. */
export async function indexErrors(ports: Ports, items: readonly Item[]): Promise<void> {
  for (const [index, item] of items.entries()) {
    const before = items[index - 1];
    const isCarried = before && withoutErrors(before) !== undefined;
    if (isCarried || item.indexes?.[ERROR_COMMITS[0]] || withoutErrors(item) === undefined) continue;
    await rewriteCommit(ports, { ...item, indexes: listedIn(ERROR_COMMITS, item, item.indexes) });
  }
}

/** The same for an error in a progress item. */
export async function indexErrorInItem(ports: Ports, item: Item): Promise<void> {
  const { subscriber, ...log } = cursorOfPartition(item.pk);
  const isProgress = item.pk === partitions.progress(subscriber, log);
  if (isProgress && !item.indexes?.[ERROR_ITEMS[0]] && progressInItem(item).deliveryState.error)
    await rewriteRecord(ports, item, { indexes: listedIn(ERROR_ITEMS, item) });
}

function isListed({ indexes }: Item): boolean {
  return indexes?.[ERROR_COMMITS[0]]?.partition === ERROR_COMMITS[1];
}

function errorsIn(log: LogId, item: Item): Failure[] {
  return Object.values(commitOf(log, item).progress).flatMap(([, , rare]) => rare?.error ?? []);
}

function hasError(log: LogId, item: Item): boolean {
  return errorsIn(log, item).length > 0;
}

/** An outbox holds its subscriber's progress on the log that its key names. */
function handledIn(log: LogId): LogId {
  const [stream = '', ...key] = log.key.split('/');
  return streams.isInternal(log.stream) && key.length > 0 ? { stream, key: key.join('/') } : log;
}
