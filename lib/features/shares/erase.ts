// The job of an erasure rewrites a feed like any other log. A reader may have passed that place, so each erased event is
// also appended to the feed again, marked with the subject's digest. That tells the reader to erase its copy.

import pMap from 'p-map';
import { CALLS_AT_ONCE } from '../../core/delivery/index.ts';
import { type Eraser, type Erasure, type Finding, isFirstVisit } from '../../core/erasure/index.ts';
import { commitAt } from '../../core/log/index.ts';
import { distinct } from '../../core/ports/index.ts';
import { publish, withoutRaceLimit } from '../../core/publish/index.ts';
import type { Deployment, Runtime } from '../../core/runtime/index.ts';
import { type LogId, recordsIn, type Stored } from '../../core/store/index.ts';
import { NOT_REACHED } from '../../model/personal.ts';
import { feedFor } from './local-routes.ts';
import { FEEDS, type FeedEntry, type FeedRecord, feedStream, readerOfStream } from './stored.ts';

interface Erased {
  readonly position: number;
  readonly entry: FeedEntry;
}

/** The records of the feeds are read once for each step of a job. */
const feedsIn = new WeakMap<Erasure, Stored<FeedRecord>[]>();

export const feedEraser: Eraser = {
  streams: async ({ runtime }) => (await recordsIn(runtime, FEEDS)).map(({ key }) => feedStream(key.sk)),
  async inLog(deployment, erasure, { log, messages, changed }) {
    if (!changed) return [];
    const erased = messages
      .map(
        ({ position, entry }): Erased => ({
          position,
          entry: (erasure.dryRun && erasure.erase(entry)) || entry,
        }),
      )
      .filter(({ entry }) => entry.erasure === undefined && entry.erasedFor?.includes(erasure.digest));
    const types = distinct(erased.map(({ entry }) => entry.type));
    const reader = readerOfStream(log.stream);
    if (reader === undefined) return readersBeforeImport(deployment, erasure, types);
    if (!erasure.dryRun) await tellReader(deployment.runtime, erasure, log, erased);
    return types.flatMap((type) => findingFor(deployment, erasure, reader, type));
  },
};

async function tellReader(
  runtime: Runtime,
  { digest }: Erasure,
  log: LogId,
  erased: readonly Erased[],
): Promise<void> {
  const patient = withoutRaceLimit(runtime);
  const copies = await pMap(
    erased,
    async ({ position, entry }) => {
      const notice: FeedEntry = {
        ...entry,
        erasure: digest,
        erasedIn: (await commitAt(runtime, log, position))?.slot,
      };
      return { copies: [{ log, entry: notice }] };
    },
    { concurrency: CALLS_AT_ONCE },
  );
  await publish(patient, copies);
}

/** A type that was taken back before an import is in no feed, so the app's own logs show who may have its events. */
async function readersBeforeImport(
  deployment: Deployment,
  erasure: Erasure,
  types: readonly string[],
): Promise<Finding[]> {
  if (types.length === 0) return [];
  const feeds = feedsIn.get(erasure) ?? (await recordsIn<FeedRecord>(deployment.runtime, FEEDS));
  feedsIn.set(erasure, feeds);
  return feeds.flatMap(({ key: { sk: reader }, value: { imported = [] } }) =>
    types
      .filter((type) => imported.includes(type) && !isShared(deployment, reader, type))
      .flatMap((type) => findingFor(deployment, erasure, reader, type)),
  );
}

/**
 * A reader from which the type was taken back gets a notice only if its position shows that it has the event. The owner
 * cannot know that, so such a reader counts as not reached.
 */
function findingFor(deployment: Deployment, erasure: Erasure, reader: string, type: string): Finding[] {
  if (!isFirstVisit(erasure, `reader ${reader} ${type}`)) return [];
  const place = isShared(deployment, reader, type) ? 'readers' : NOT_REACHED;
  return [{ place, where: `${type} in the app ${reader}` }];
}

function isShared({ plan }: Deployment, reader: string, type: string): boolean {
  return feedFor(plan, reader)?.types.includes(type) ?? false;
}
