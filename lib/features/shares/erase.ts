// The job of an erasure rewrites a feed like any other log. A reader may have passed that place, so each erased event is
// also appended to the feed again, marked with the subject's digest. That tells the reader to erase its copy.

import pMap from 'p-map';
import { CALLS_AT_ONCE } from '../../core/delivery/index.ts';
import {
  type Eraser,
  type Erasure,
  type Finding,
  isFirstVisit,
  type SubjectLog,
} from '../../core/erasure/index.ts';
import { commitAt } from '../../core/log/index.ts';
import { distinct } from '../../core/ports/index.ts';
import { publish } from '../../core/publish/index.ts';
import type { Deployment } from '../../core/runtime/index.ts';
import { recordsIn } from '../../core/store/index.ts';
import { FEEDS, type FeedEntry, feedStream, readerOfStream } from './stored.ts';

export const feedEraser: Eraser = {
  streams: async ({ runtime }) => (await recordsIn(runtime, FEEDS)).map(({ key }) => feedStream(key.sk)),
  inLog: tellReader,
};

async function tellReader(
  { runtime, plan: { feeds = [] } }: Deployment,
  erasure: Erasure,
  { log, messages, changed }: SubjectLog,
): Promise<Finding[]> {
  const reader = readerOfStream(log.stream);
  if (reader === undefined || !changed) return [];
  const erased = messages
    .map(({ position, entry }): { position: number; entry: FeedEntry } => ({
      position,
      entry: (erasure.dryRun && erasure.erase(entry)) || entry,
    }))
    .filter(({ entry }) => entry.erasure === undefined && entry.erasedFor?.includes(erasure.digest));
  if (!erasure.dryRun) {
    const patient = { ...runtime, settings: { ...runtime.settings, publishRaces: Infinity } };
    const copies = await pMap(
      erased,
      async ({ position, entry }) => {
        const notice: FeedEntry = {
          ...entry,
          erasure: erasure.digest,
          erasedIn: (await commitAt(runtime, log, position))?.slot,
        };
        return { copies: [{ log, entry: notice }] };
      },
      { concurrency: CALLS_AT_ONCE },
    );
    await publish(patient, copies);
  }
  const isTold = feeds.some((feed) => feed.reader === reader);
  return distinct(erased.map(({ entry }) => entry.type))
    .filter((type) => isFirstVisit(erasure, `reader ${reader} ${type}`))
    .map((type) => ({
      place: isTold ? 'readers' : 'former readers',
      where: `${type} in the app ${reader}`,
    }));
}
