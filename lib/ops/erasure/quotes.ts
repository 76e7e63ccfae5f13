// The stages that erase the subject's values from other people's texts, and the one that deletes the notes of those values.

import pMap from 'p-map';
import { CALLS_AT_ONCE } from '../../core/delivery/index.ts';
import { type EraserStep, type Note, notesPartition } from '../../core/erasure/index.ts';
import { eraseQuotes, eraseQuotesInJobs } from '../../core/incidents/index.ts';
import { recordOf, write } from '../../core/store/index.ts';
import type { Pass, Stages } from './pass.ts';
import { eraseErrorsInCommits, eraseErrorsInItems } from './quoting-errors.ts';
import { eraseImportedReasons } from './quoting-reasons.ts';
import { eraseLaterCopies, eraseTracedReplies, eraseUntracedReplies } from './quoting-replies.ts';

const NOTES_PER_STEP = 100;

/** They come last in a round, when all values are noted. */
export const QUOTE_STAGES: Stages = {
  quotes({ deployment, erasure }, state) {
    if (state === undefined) erasure.notes.refresh();
    return eraseQuotes(deployment.runtime, erasure, state);
  },
  'quoting errors': eraseErrorsInItems,
  'quoting commits': eraseErrorsInCommits,
  'quoting reasons': eraseImportedReasons,
  'quoting jobs': ({ deployment, erasure }, state) => eraseQuotesInJobs(deployment.runtime, erasure, state),
  'untraced replies': eraseUntracedReplies,
  'traced replies': eraseTracedReplies,
  'copies of replies': eraseLaterCopies,
};

/**
 * Deletes the job's own notes. An erasure also deletes those that other jobs made up to `since`, when its last round
 * began, because that round has found no quote of them. Later ones are of newer data, and their job still needs them.
 */
export async function removeNotes(
  { deployment: { runtime }, erasure }: Pass,
  since: number,
  from: string | undefined,
): Promise<EraserStep<string>> {
  const { items, more } = await runtime.store.query(notesPartition(erasure.digest), {
    from,
    limit: NOTES_PER_STEP,
  });
  await pMap(
    items,
    async (item) => {
      const { key, value } = await recordOf<Note>(runtime, item);
      if (value.job === erasure.id || value.time <= since) await write(runtime, [{ delete: key }]);
    },
    { concurrency: CALLS_AT_ONCE },
  );
  return { state: more ? `${items.at(-1)?.sk} ` : undefined };
}
