import { newCursor } from '../../core/delivery/index.ts';
import { decodeProgress } from '../../core/log/index.ts';
import type { Ports } from '../../core/ports/index.ts';
import { type Registration, type SubscriberPlan, streamsIn } from '../../core/runtime/index.ts';
import { partitions, recordsIn } from '../../core/store/index.ts';
import { effectsOf, type Handled, type Search } from './effects.ts';
import type { Located } from './locate.ts';

/** Every subscriber that was ever deployed, with the home of its progress on each stream that it has followed. */
export type Followers = ReadonlyMap<string, Registration['homes']>;

export async function readFollowers(ports: Ports): Promise<Followers> {
  const registered = await recordsIn<Registration>(ports, partitions.registry);
  return new Map(registered.map(({ key, value }) => [key.sk, value.homes]));
}

/** What subscribers made of a message before they were removed, or before they stopped listening to its type. */
export async function formerHandlings(
  search: Search,
  followers: Followers,
  receivers: readonly SubscriberPlan[],
  message: Located,
): Promise<Handled[]> {
  const { entry, commit } = message;
  // An event that was sent to another log is followed to its arrival instead.
  if (entry.kind === 'event') return [];
  const input = entry.to === undefined ? 'events' : 'sends';
  const mayHaveEmitted = ([id, homes]: [string, Registration['homes']]): boolean =>
    input === 'sends' ? id === entry.to : (homes[commit.log.stream] ?? 'view') !== 'view';
  const others = [...followers].filter(([id]) => !receivers.some((receiver) => receiver.id === id));
  const results = await Promise.all(
    others.filter(mayHaveEmitted).map(async ([id, homes]): Promise<Handled> => {
      const subscriber: SubscriberPlan = {
        id,
        domain: '',
        input,
        on: [],
        homes,
        start: 'beginning',
        hearsQuiet: true,
      };
      const cursor = newCursor(subscriber, { ...commit.log, subscriber: id }, [], decodeProgress());
      // What it emitted is no longer declared, so it may be in any stream.
      const outputs = new Map([[id, streamsIn(search.runtime.wiring)]]);
      const anywhere = { ...search, outputs };
      const found = await effectsOf(anywhere, cursor, message);
      search.partial ||= anywhere.partial;
      return { handling: { subscriber: id, state: 'done', former: true }, found };
    }),
  );
  return results.filter(({ found }) => found.length > 0);
}
