import { type SubscriberPlan, streamsIn } from '../../core/runtime/index.ts';
import { effectsOf, type Handled, type Trace } from './effects.ts';
import type { StoredMessage } from './locate.ts';

/** What subscribers did with a message before they were removed, or before they stopped listening to its type. */
export async function formerHandlings(
  trace: Trace,
  receivers: readonly SubscriberPlan[],
  message: StoredMessage,
): Promise<Handled[]> {
  const { entry, commit } = message;
  // An event that was sent to another log is followed to its arrival instead.
  if (entry.kind === 'event') return [];
  const input = entry.to === undefined ? 'events' : 'sends';
  const results = trace.registered.map(async ({ key: { sk: id }, value: { homes } }): Promise<Handled[]> => {
    const mayHaveEmitted =
      input === 'sends' ? id === entry.to : (homes[commit.log.stream] ?? 'view') !== 'view';
    if (!mayHaveEmitted || receivers.some((receiver) => receiver.id === id)) return [];
    const subscriber: SubscriberPlan = {
      id,
      domain: '',
      input,
      on: [],
      homes,
      start: 'beginning',
      hearsQuiet: true,
    };
    const cursor = { subscriber, id: { ...commit.log, subscriber: id } };
    // What the subscriber emitted is no longer declared, so it may be in any stream.
    const found = await effectsOf(trace, cursor, message, streamsIn(trace.runtime.wiring));
    return found.length > 0 ? [{ handling: { subscriber: id, state: 'done', former: true }, found }] : [];
  });
  return (await Promise.all(results)).flat();
}
