// An older export can quote an erased person in other people's replies and reasons. The import sees the values as it
// erases them from that person's own lines, and notes their hashes, because the quotes may come in any other request.

import pMap from 'p-map';
import { CALLS_AT_ONCE, type Reply } from '../../core/delivery/index.ts';
import { notesOf, notesPartition, readHash } from '../../core/erasure/index.ts';
import { type JobKind, startJob } from '../../core/jobs/index.ts';
import { groupBy } from '../../core/ports/index.ts';
import type { Deployment } from '../../core/runtime/index.ts';
import { type LogId, partitions } from '../../core/store/index.ts';
import type { Answered } from '../../features/aggregates/index.ts';
import { personalTypes } from './messages.ts';
import { advance, newPass, type Pass } from './pass.ts';
import { removeNotes } from './quotes.ts';
import { eraseImportedReasons } from './quoting-reasons.ts';
import { isUntraced } from './reply-index.ts';
import { mayQuote, type Searched, withoutQuotes } from './reply-quotes.ts';
import type { Position } from './stored.ts';

export const IMPORTED_QUOTES_JOB = 'erase-imported-quotes';

/** Stands for all the subjects that imports have erased. It is nobody's digest. */
const IMPORTED = 'imported';

/** The values that an import has erased from an event. */
export interface Lost {
  readonly log: LogId;
  readonly values: readonly string[];
}

function passOf(deployment: Deployment, id: string): Pass {
  const notes = notesOf(deployment.runtime, id, IMPORTED);
  const round = { id, digest: IMPORTED, dryRun: false, round: 1, visited: new Set<string>(), notes };
  return newPass(deployment, round, { erasers: [] });
}

/** Notes all the values that a request's lines have lost, and those of its events by their logs. */
export async function noteImportedValues(
  { runtime }: Deployment,
  all: readonly string[],
  ofEvents: readonly Lost[],
): Promise<void> {
  const notes = notesOf(runtime, IMPORTED, IMPORTED);
  await notes.addHashes(all);
  for (const events of groupBy(ofEvents, ({ log }) => partitions.log(log)))
    await notes.addHashes(
      events.flatMap(({ values }) => values),
      events[0].log,
    );
}

/** The replies without their quotes of the noted values. Call it once the events before them are stored. */
export async function withoutImportedQuotes(
  deployment: Deployment,
  answered: readonly Answered[],
): Promise<Reply[]> {
  const { app } = deployment;
  const pass = passOf(deployment, IMPORTED);
  const { notes } = pass.erasure;
  const all = answered.length > 0 && personalTypes(app).size > 0 ? await notes.quotes() : undefined;
  async function search(one: Answered): Promise<Searched | undefined> {
    if (!all || !mayQuote(app, { ...one, quotes: all })) return undefined;
    // An export has no rows, so nothing says which values a handler with `reads` was given.
    const mayQuoteAny = one.reply.read?.length || isUntraced(deployment, one);
    const quotes = mayQuoteAny ? all : await notes.quotesFrom([readHash(one.command.target)]);
    return quotes && { ...one, quotes: quotes.except(one.reply.ownWords) };
  }

  const searched = await pMap(answered, search, { concurrency: CALLS_AT_ONCE });
  const left = await withoutQuotes(
    pass,
    searched.filter((one) => one !== undefined),
  );
  return answered.map((one, index) => left.get(searched[index] ?? one) ?? one.reply);
}

/** Call it once an export's last line is stored. A reason may have come before the values that it quotes. */
export async function endImport({ runtime, app }: Deployment): Promise<void> {
  if (personalTypes(app).size === 0) return;
  const { items } = await runtime.store.query(notesPartition(IMPORTED), { limit: 1 });
  if (items.length > 0) await startJob(runtime, IMPORTED_QUOTES_JOB, {}, 'import');
}

export const eraseImportedQuotes: JobKind<object, Position> = async (
  deployment,
  { id, state = {}, createdAt },
) => {
  const stages = {
    reasons: eraseImportedReasons,
    notes: (pass: Pass, from?: string) => removeNotes(pass, createdAt, from),
  };
  const { next } = await advance(passOf(deployment, id), stages, state);
  if (!next) await deployment.runtime.scrub?.();
  return { state: next, finished: !next };
};
