import type { Plan } from '../../core/runtime/index.ts';
import { IDLE_SECONDS } from '../../features/remotes/index.ts';
import { remoteName } from '../../model/share.ts';
import { scaled, total, type Usage } from './prices.ts';

/** The function that answers a reader reads each of the feed's four partitions. */
const ANSWER = { invocations: 1, gbSeconds: 0.005, readUnits: 4 };
/** The puller waits for the owner's answer, beyond an ordinary invocation, and reads and writes its link. */
const REQUEST = { gbSeconds: 0.017, readUnits: 2, writeUnits: 1 };
/** The relay sends the link's timer to the timers function, which passes it on. */
const TIMER = { invocations: 2, gbSeconds: 0.01, queueRequests: 4 };

interface Parts {
  readonly perSecond: Readonly<Record<string, number>>;
  readonly batchSize: number;
  /** What it takes to store one event. */
  readonly commit: Partial<Usage>;
  /** One event's share of an invocation of the relay, and of one of this function. */
  readonly relayed: Usage;
  received(id: string): Usage;
}

/**
 * What the links to other apps use in a second, by the subscriber of each, beside what any subscriber uses. Each side
 * is counted in its own app. A reader is taken to ask once for each batch.
 */
export function linkUsage({ feeds = [], remotes = [] }: Plan, parts: Parts): [string, Usage][] {
  const { perSecond, batchSize, commit, relayed, received } = parts;
  const rateOf = (types: readonly string[]): number =>
    types.reduce((sum, type) => sum + (perSecond[type] ?? 0), 0);
  const perBatch = (usage: Partial<Usage>): Usage => scaled(usage, 1 / batchSize);
  const idle = (...usage: Partial<Usage>[]): Usage => scaled(total(...usage), 1 / IDLE_SECONDS);
  return [
    ...feeds.flatMap(({ subscriber, types }): [string, Usage][] => {
      if (!subscriber) return [];
      const each = total(commit, { readUnits: 1 }, relayed, perBatch(total(ANSWER, { queueRequests: 1 })));
      return [[subscriber, total(scaled(each, rateOf(types)), idle(ANSWER))]];
    }),
    ...remotes.map(({ app, puller, types }): [string, Usage] => {
      // Each copy is indexed under its flow.
      const each = total(commit, { readUnits: 1, indexUnits: 1 }, received(puller), perBatch(REQUEST));
      const rate = rateOf(types.map((type) => remoteName(app, type)));
      return [puller, total(scaled(each, rate), idle(REQUEST, TIMER, scaled(received(puller), batchSize)))];
    }),
  ];
}
