// A run that decides a race, or looks for a cancellation, must know of every message that is already stored for it. The
// wait index lags by a minute. So a message that is outside the log of its run's key also gets a pointer, which the run
// reads consistently. The pointer is stored just before its commit, so it takes no room in the commit's transaction.
// If that commit is never stored, the pointer leads to nothing.
import { groupBy } from '../ports/group-by.ts';
import { limits } from '../ports/limits.ts';
import type { Item, ItemKey, Pointers, Ports } from '../ports/ports.ts';
import { FORMAT, newToken } from '../store/items.ts';
import { digest, type LogId, streams } from '../store/keys.ts';
import { shardNumber } from '../store/shards.ts';
import type { Content } from './entries.ts';
import { WAIT_SHARDS } from './stored.ts';
import { type PointerList, pointerKey, unsortedList } from './stored-pointers.ts';

/** Past this many, a commit has one pointer for all its keys, so that it does not lose the race for its slot. */
const KEYS_PER_COMMIT = 25;

/** A pointer outlasts its message's time by as long as a message may wait for its run. */
const KEEP_DAYS = 2 * limits.delayDays;

/** A message that needs a pointer. */
export interface Pointed {
  readonly workflow: string;
  readonly type: string;
  /** The key of its run, unless a step's `key` function picks the run. */
  readonly key?: string;
  readonly sentAt?: number;
  readonly notBefore?: number;
}

/**
 * The messages of a commit that need pointers. This function's own wiring decides, because that matches its grants,
 * while a message may have been made by another deploy.
 */
export function pointedIn({ wiring }: Ports, log: LogId, { events, sends }: Content): Pointed[] | undefined {
  const pointers = wiring?.pointers;
  if (!pointers) return undefined;
  const workflowsOf = (type: string): [string, Pointers[string][string]][] =>
    Object.entries((Object.hasOwn(pointers, type) && pointers[type]) || {});
  // Runs do not get imported history, or the copies in the log of a topic or a feed.
  const own = streams.isInternal(log.stream) ? [] : events.filter(({ imported }) => !imported);
  return [
    ...own.flatMap(({ type, sentAt }) =>
      workflowsOf(type).flatMap(([workflow, runs]) => (runs === 'any-key' ? { workflow, type, sentAt } : [])),
    ),
    ...sends.flatMap(({ type, target, sentAt, notBefore }) =>
      workflowsOf(type).map(([workflow, runs]) => {
        const key = runs === 'own-key' ? target.key : undefined;
        return { workflow, type, key, sentAt, notBefore };
      }),
    ),
  ];
}

/** The pointers to a commit. Each is listed under the time that counts for its message. */
export function pointersTo(ports: Ports, commit: ItemKey, storedAt: number, all: readonly Pointed[]): Item[] {
  const shard = shardNumber(digest(commit.pk, commit.sk), WAIT_SHARDS);
  const pointers = new Map<string, Item>();
  for (const messages of groupBy(all, ({ workflow, type }) => `${workflow} ${type}`)) {
    const hasManyKeys = new Set(messages.map(({ key }) => key)).size > KEYS_PER_COMMIT;
    for (const { workflow, type, key, sentAt, notBefore = 0 } of messages) {
      const name = key === undefined ? unsortedList(shard) : hasManyKeys ? unsortedList(0) : digest(key);
      const pointer = pointerTo(
        ports,
        { workflow, type, name },
        commit,
        sentAt ?? Math.max(storedAt, notBefore),
      );
      pointers.set(`${pointer.pk} ${pointer.sk}`, pointer);
    }
  }
  return [...pointers.values()];
}

export function pointerTo(ports: Ports, list: PointerList, { pk, sk }: ItemKey, time: number): Item {
  return {
    ...pointerKey(list, { pk, sk }, time),
    format: FORMAT,
    token: newToken(ports),
    body: JSON.stringify({ pk, sk }),
    expires: Math.floor(Math.max(time, ports.clock.now()) / 1000) + KEEP_DAYS * 86_400,
  };
}
