// A feed outlives its share, so that an erasure can name the app that had the data. A person can have it deleted.

import { checkedKey } from '../../core/contracts/index.ts';
import { type JobKind, startJob } from '../../core/jobs/index.ts';
import { commitOf } from '../../core/log/index.ts';
import { MAX_SKEW_MS } from '../../core/ports/index.ts';
import { removalWithBlob } from '../../core/retention/index.ts';
import { itemsIn, partitions, readValue, updateRecord, write } from '../../core/store/index.ts';
import { type Route, route } from '../../http/route.ts';
import { declaredOfKind } from '../../model/app.ts';
import { BatonError, notFound } from '../../model/errors.ts';
import type { Share } from '../../model/share.ts';
import { feedFor } from './local-routes.ts';
import { type FeedRecord, feedKey, feedLogs } from './stored.ts';

export const DELETE_FEED = 'delete-feed';

const COMMITS_PER_STEP = 200;

function stillShared(reader: string): BatonError {
  const message = `reader: a share names ${reader}. Take it out of every \`with\`, deploy, and then delete its feed.`;
  return new BatonError('feed-in-use', message, { status: 409 });
}

export const feedRoutes: readonly Route[] = [
  route({
    method: 'DELETE',
    path: '/app/feeds/{reader}',
    access: 'operate',
    summary: 'Delete the copies of the events that were shared with an app which no share names any more',
    responses: { 202: 'The job' },
    async handle({ params: { reader }, actor }, { runtime, app }) {
      if (declaredOfKind<Share>(app, 'share').some(({ definition }) => definition.with.includes(reader)))
        throw stillShared(reader);
      if (!(await readValue<FeedRecord>(runtime, feedKey(checkedKey(reader, 'reader')))))
        throw notFound('unknown-feed', 'reader: nothing was ever shared with that app');
      return Response.json(await startJob(runtime, DELETE_FEED, { reader }, actor), { status: 202 });
    },
  }),
];

/**
 * Deletes each partition from its end, so that what is left is always a whole log. A share that comes back meanwhile
 * stops the job, and has every event copied again.
 */
export const deleteFeed: JobKind<{ readonly reader: string }, { readonly partition: number }> = async (
  { runtime, plan },
  { id, params: { reader }, state, done, createdAt },
) => {
  if (feedFor(plan, reader)) return { finished: true, result: { sharedAgain: true } };
  if (!state) {
    await updateRecord<FeedRecord>(runtime, feedKey(reader), () => ({ sets: {}, deletedBy: id }));
    return { state: { partition: 0 } };
  }
  const log = feedLogs(reader)[state.partition];
  if (!log) return { finished: true };
  let deleted = 0;
  for await (const item of itemsIn(runtime, partitions.log(log), { reverse: true, limit: 25 })) {
    if (deleted === COMMITS_PER_STEP) return { done: done + deleted };
    // A deploy names its set of types before the copier fills the feed again, and may run ahead of this function's code.
    if (commitOf(log, item).time >= createdAt - MAX_SKEW_MS) {
      const { sets = {} } = (await readValue<FeedRecord>(runtime, feedKey(reader))) ?? {};
      if (Object.keys(sets).length > 0) return { finished: true, result: { sharedAgain: true } };
    }
    await write(runtime, removalWithBlob(runtime, item));
    deleted++;
  }
  return { done: done + deleted, state: { partition: state.partition + 1 } };
};
