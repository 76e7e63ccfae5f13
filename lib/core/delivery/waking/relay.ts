import type { Envelope } from '../../../model/messages.ts';
import { type Commit, commitOf, contentOf, isRewrite } from '../../log/commit.ts';
import { type Content, type Entry, hears } from '../../log/entries.ts';
import { eventEnvelope } from '../../log/envelope.ts';
import { getOrCreate } from '../../ports/get-or-create.ts';
import type { BusEvent, Item, Wakeup } from '../../ports/ports.ts';
import type { SubscriberPlan, Wiring } from '../../runtime/plan.ts';
import { routed } from '../../runtime/queues.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { logOfPartition, streams } from '../../store/keys.ts';
import { storedWakeups, wakeForEvents, wakeupsForSends } from './commit-wakeups.ts';
import { mergeOnBus, mergeWakeups } from './merged-wakes.ts';
import { type PassedBy, passedIn, withoutHandled } from './needless-wakes.ts';

/** The bus bills by 64 KB, so larger data stays in the log. */
const BUS_DATA_BYTES = 60_000;

/** How a commit's payload starts, unless `hiddenFromRelay` has changed it. */
export const RELAYED_PAYLOAD = '[';

/** Whether the relay has anything to do for a written item. A commit that holds only progress has no content. */
export function concernsRelay(item: Item): boolean {
  const { pk, wakeups, payload = '', blob } = item;
  const hasContent = blob !== undefined || payload.startsWith(RELAYED_PAYLOAD);
  return wakeups !== undefined || (hasContent && logOfPartition(pk) !== undefined && !isRewrite(item));
}

/**
 * For a commit that wakes nobody. JSON may start with a space, so every reader gets the same content, and the stream's
 * filter needs no new attribute, which the functions of an earlier release would not write.
 */
export function hiddenFromRelay(commit: Item): Item {
  return commit.payload === undefined ? commit : { ...commit, payload: ` ${commit.payload}` };
}

const subscribersByType = new WeakMap<Wiring['subscribers'], Map<string, SubscriberPlan[]>>();

/** The subscribers that an event wakes. Without `heardBy`, the bus's rules select the same ones. */
export function listenersOf(
  { subscribers }: Wiring,
  type: string,
  quiet: boolean,
  heardBy?: Entry['heardBy'],
): SubscriberPlan[] {
  const byType = getOrCreate(subscribersByType, subscribers, () => new Map());
  const all = getOrCreate(byType, type, () =>
    Object.values(subscribers).filter(({ input, on }) => input === 'events' && on.includes(type)),
  );
  return all.filter((subscriber) => hears(subscriber, { quiet, heardBy }));
}

/** Gives the wake-ups for a feature's subscribers that are made at run time, and so are not in the wiring. */
export type RelayHook = (runtime: Runtime, commits: readonly Commit[]) => Promise<Wakeup[]>;

/** Turns written items into bus events, wake-ups and timers. Their order does not matter, and neither do repeats. */
export async function relayWith(
  hooks: readonly RelayHook[],
  runtime: Runtime,
  items: readonly Item[],
): Promise<void> {
  const wakeups: Wakeup[] = [];
  const events: BusEvent[] = [];
  const contents = new Map<Commit, Content>();
  const sentIn = new Map<Wakeup, Commit>();
  for (const item of items) {
    wakeups.push(...storedWakeups(item));
    const log = logOfPartition(item.pk);
    if (!log || isRewrite(item)) continue;
    const commit = commitOf(log, item);
    const content = await contentOf(runtime, commit);
    contents.set(commit, content);
    const isDelayed = content.sends.some(({ notBefore }) => notBefore !== undefined);
    for (const wakeup of wakeupsForSends(commit, content)) {
      wakeups.push(wakeup);
      if (!isDelayed) sentIn.set(wakeup, commit);
    }
  }
  const commits = [...contents.keys()];
  const passedBy = passedIn(runtime.wiring, commits);
  for (const [commit, content] of contents)
    if (!streams.isInternal(commit.log.stream))
      announce(runtime.wiring, commit, content, passedBy, { wakeups, events });
  for (const hook of hooks) wakeups.push(...(await hook(runtime, commits)));
  const send = (needed: readonly Wakeup[]): Promise<void> | undefined =>
    needed.length > 0
      ? runtime.queues.send(mergeWakeups(runtime.wiring, routed(runtime.wiring, needed)), { relayed: true })
      : undefined;
  await Promise.all([
    sentIn.size > 0 ? withoutHandled(runtime, wakeups, sentIn).then(send) : send(wakeups),
    events.length && runtime.bus.publish(mergeOnBus(runtime.wiring, events)),
  ]);
}

function announce(
  wiring: Wiring,
  commit: Commit,
  content: Content,
  passedBy: PassedBy,
  out: { wakeups: Wakeup[]; events: BusEvent[] },
): void {
  const { group, message: wake } = wakeForEvents(commit, content);
  const woken = new Set<string>();
  for (const [index, entry] of content.events.entries()) {
    const route = wiring.events[entry.type];
    if (!route) continue;
    const quiet = entry.quiet ?? false;
    if (entry.imported) {
      // History stays off the bus, where any rule could act on it a second time.
      for (const { id, start, takesHistory } of listenersOf(wiring, entry.type, quiet))
        if (start === 'beginning' || takesHistory) woken.add(id);
      continue;
    }
    const passed = passedBy(commit, commit.after + index + 1, entry.type);
    // The bus's rules know nothing of `heardBy`, so the relay itself wakes the subscribers that it adds.
    if (wiring.fanOut === 'direct' || entry.heardBy)
      for (const { id } of listenersOf(wiring, entry.type, quiet, entry.heardBy))
        if ((wiring.fanOut === 'direct' || entry.heardBy?.[id]) && !passed.includes(id)) woken.add(id);
    if (wiring.fanOut === 'bus' || route.shared) {
      out.events.push({
        domain: route.domain,
        event: forBus(eventEnvelope(commit, entry, index)),
        quiet,
        group,
        wake,
        ...(passed.length > 0 && { passed }),
      });
    }
  }
  for (const queue of woken) out.wakeups.push({ queue, group, message: wake });
}

function forBus(envelope: Envelope): BusEvent['event'] {
  const { data, ...event } = envelope;
  const json = JSON.stringify(data);
  if (Buffer.byteLength(json) <= BUS_DATA_BYTES && !hasHugeInteger(json)) return envelope;
  const { stream, key, sequence } = event;
  return {
    ...event,
    dataPath: `/logs/${stream}/-?pathEnd=${encodeURIComponent(key)}&after=${sequence - 1}&limit=1`,
  };
}

/** EventBridge takes only integers of 64 bits, and JSON writes larger ones in full up to 21 digits. */
function hasHugeInteger(json: string): boolean {
  if (!/\d{19}/.test(json)) return false;
  const numbers = json.replace(/"(?:[^"\\]|\\.)*"/g, '').match(/[\d.e+-]+/g) ?? [];
  return numbers.some((number) => Math.abs(Number(number)) >= 2 ** 63);
}
