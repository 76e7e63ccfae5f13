import * as z from 'zod/mini';
import { readHead } from '../../core/log/index.ts';
import type { FeedPlan, Plan } from '../../core/runtime/index.ts';
import { digest, partitions, poll } from '../../core/store/index.ts';
import { type Route, route } from '../../http/route.ts';
import { serveFeed } from './serve.ts';
import { feedLogs } from './stored.ts';

/** An erasure waits for the requests that are running, so this one is short. */
const WATCH_SECONDS = 5;

export function feedFor({ feeds = [] }: Plan, reader: string): FeedPlan | undefined {
  return feeds.find((feed) => feed.reader === reader);
}

/** Only a local server has these routes. On AWS each reader invokes a function of its own. */
export const localFeedRoutes: readonly Route[] = [
  route({
    method: 'POST',
    path: '/feeds/{reader}',
    access: 'consume',
    summary: 'Read the events that are shared with another app',
    body: z.unknown(),
    handle: ({ params, body }, { runtime, plan }) => serveFeed(runtime, feedFor(plan, params.reader), body),
  }),
  route({
    method: 'GET',
    path: '/feeds/{reader}/state',
    access: 'consume',
    summary: "Wait until another app's feed, or what is shared with it, has changed",
    query: z.object({ known: z.optional(z.string()) }),
    async handle({ params, query: { known } }, { runtime, plan }) {
      const feed = feedFor(plan, params.reader);
      const logs = feed ? feedLogs(feed.reader) : [];
      const changed = await poll(runtime, logs.map(partitions.log), WATCH_SECONDS, async () => {
        const heads = await Promise.all(logs.map((log) => readHead(runtime, log)));
        const state = digest(...(feed?.types ?? []), ...heads.map((head) => head?.token ?? ''));
        return state === known ? undefined : state;
      });
      return { state: changed ?? known };
    },
  }),
];
