// An older export can quote an erased person in other people's replies and reasons. The import sees the values as it
// erases them from that person's own lines, and notes their hashes, because the quotes may come in any other request.

import type { Reply } from '../../core/delivery/index.ts';
import { notesOf, notesPartition, readHash, valuesOf } from '../../core/erasure/index.ts';
import { type JobKind, startJob } from '../../core/jobs/index.ts';
import type { OutboxMessage } from '../../core/log/index.ts';
import { groupBy } from '../../core/ports/index.ts';
import type { Deployment } from '../../core/runtime/index.ts';
import { type LogId, partitions, sameLog } from '../../core/store/index.ts';
import { personalTypes } from './messages.ts';
import { othersIn } from './own-values.ts';
import { advance, newPass, type Pass } from './pass.ts';
import { removeNotes } from './quotes.ts';
import { eraseImportedReasons } from './quoting-reasons.ts';
import { withoutQuotes } from './quoting-replies.ts';
import { isUntraced } from './reply-index.ts';
import type { Position } from './stored.ts';

export const IMPORTED_QUOTES_JOB = 'erase-imported-quotes';

/** Stands for all the subjects that imports have erased. It is nobody's digest. */
const IMPORTED = 'imported';

/** What an import knows of its request's own events, which are not stored yet. */
export interface Arriving {
  readonly log: LogId;
  readonly data: unknown;
  /** The values that the import has erased from it. */
  readonly lost: readonly string[];
}

export interface ImportedQuotes {
  note(values: readonly string[], arriving: readonly Arriving[]): Promise<void>;
  fromReply(command: OutboxMessage, reply: Reply, arriving: readonly Arriving[]): Promise<Reply>;
}

function passOf(deployment: Deployment, id: string): Pass {
  const notes = notesOf(deployment.runtime, id, IMPORTED);
  const round = { id, digest: IMPORTED, dryRun: false, round: 1, visited: new Set<string>(), notes };
  return newPass(deployment, round, { erasers: [] });
}

export function importedQuotes(deployment: Deployment): ImportedQuotes {
  const pass = passOf(deployment, IMPORTED);
  const { notes } = pass.erasure;
  return {
    async note(values, arriving) {
      await notes.addHashes(values);
      for (const events of groupBy(arriving, ({ log }) => partitions.log(log)))
        await notes.addHashes(
          events.flatMap(({ lost }) => lost),
          events[0].log,
        );
    },
    async fromReply(command, reply, arriving) {
      const { app } = deployment;
      const { target } = command;
      const all = await notes.quotes();
      if (!all || !withoutQuotes(app, all, command, reply)) return reply;
      // An export has no rows, so nothing says which values a handler with `reads` was given.
      const mayQuoteAny = reply.read?.length || isUntraced(app, { command, reply });
      const quotes = mayQuoteAny ? all : await notes.quotesFrom([readHash(target)]);
      if (!quotes) return reply;
      const stored = target.stream ? await othersIn(pass, target) : undefined;
      const events = arriving.filter(({ log }) => sameLog(log, target));
      const own = valuesOf([command.data, command.caller, stored?.values, events.map(({ data }) => data)]);
      return withoutQuotes(app, quotes, command, reply, own) ?? reply;
    },
  };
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
