import { feedFor, serveFeed } from '../../compose/feeds.ts';
import type { Correction } from '../../core/delivery/stored.ts';
import type { Wakeup } from '../../core/ports/ports.ts';
import { type FeedAnswer, pullWakeup, type Remotes } from '../../core/ports/remotes.ts';
import { Unavailable } from '../../core/ports/unavailable.ts';
import type { Grants, Plan, RemotePlan } from '../../core/runtime/plan.ts';
import { type Link, linkKey } from '../../features/remotes/stored.ts';
import { branchFor } from '../../features/shares/stored.ts';
import { remoteName } from '../../model/share.ts';
import { type History, inOwnersOrder, nameOf } from './history.ts';
import type { Cloud } from './ports.ts';
import type { Process } from './process.ts';
import type { ProcessPool } from './process-pool.ts';
import type { World } from './world.ts';

/** A reader gives up on an answer after this long. */
const ANSWER_MS = 20_000;

/** One app, as the other apps of a simulation reach it. */
export interface Peer {
  readonly name: string;
  readonly plan: Plan;
  readonly cloud: Cloud;
  readonly history: History;
  readonly processes: ProcessPool;
}

export type Peers = ReadonlyMap<string, Peer>;

/** The owner's function that answers one reader. It has that feed's grants and no others. */
export function feedFunction(reader: string): string {
  return `platform.feed-${reader}`;
}

/** The port of one process to the other apps. With `grants`, a call that IAM would deny is a violation. */
export function remotesOf(
  world: World,
  peers: Peers,
  name: string,
  process: Process,
  grants?: Grants,
): Remotes {
  const { fn, call, clock } = process;
  function permit(grant: 'pulls' | 'wakesReaders', app: string): void {
    if (grants && !grants[grant]?.includes(app))
      world.violated('Grants', `${fn} has no grant to call ${app}`, { fn });
  }
  return {
    reaches: (app) => peers.has(app),
    async pull(app, request) {
      permit('pulls', app);
      const owner = peers.get(app);
      if (!owner?.plan.feeds?.some(({ reader }) => reader === name))
        return call('read', () => ({
          protocol: request.protocol,
          refused: request.types,
          items: [],
          position: request.after ?? '',
          pending: 0,
        }));
      let outcome: { answer: FeedAnswer } | { error: unknown } | undefined;
      await call('read', () => {
        owner.processes
          .invoke(feedFunction(name), ({ runtime }) => serveFeed(runtime, feedFor(owner.plan, name), request))
          .then(
            (answer) => ({ answer: JSON.parse(JSON.stringify(answer)) }),
            (error) => ({ error }),
          )
          .then((ended) => {
            outcome = ended;
          });
      });
      // Only the scheduler may resume this process, so it looks for the answer from time to time.
      for (let ms = 20; !outcome && ms < ANSWER_MS; ms *= 2) await clock.sleep(ms);
      if (!outcome) throw new Unavailable(`Simulated: ${app} did not answer`);
      if ('error' in outcome) throw outcome.error;
      return outcome.answer;
    },
    wake(reader) {
      permit('wakesReaders', reader);
      return call('write', () => {
        const woken = peers.get(reader);
        const puller = woken?.plan.remotes?.find(({ app }) => app === name)?.puller;
        if (!puller || world.faults.strikes('early-loss')) return;
        woken.cloud.queues.accept(pullWakeup(puller, String(world.random.next())), true);
      });
    },
  };
}

/** Whether a timer is that of a link which has work left. An idle link has a timer too. */
export function awaitsOwner(peers: Peers, reader: Peer, { queue }: Wakeup): boolean {
  const remote = reader.plan.remotes?.find(({ puller }) => puller === queue);
  const item = remote && reader.cloud.store.get(linkKey(remote.app));
  if (!remote || !item) return false;
  return (
    Boolean(reader.history.valueOf<Link>(item)?.failures) ||
    differenceOf(peers, reader, remote)?.isBehind === true
  );
}

/** Checks that an idle reader has each event that is shared with it once and in order, and no other. */
export function auditLinks(world: World, peers: Peers, reader: Peer): void {
  for (const remote of reader.plan.remotes ?? []) {
    const difference = differenceOf(peers, reader, remote);
    if (difference) world.violated('Once', difference.detail, { fn: remote.puller, log: difference.log });
  }
}

/** The first log whose copies are not the events that the owner's copier has passed. */
function differenceOf(
  peers: Peers,
  reader: Peer,
  { app, types }: RemotePlan,
): { log: string; detail: string; isBehind: boolean } | undefined {
  const owner = peers.get(app);
  const feed = owner?.plan.feeds?.find((one) => one.reader === reader.name);
  if (!owner || !feed?.subscriber) return undefined;
  const { subscriber } = feed;
  for (const { stream, key } of owner.history.logs.values()) {
    const cursor = { stream, key, subscriber, branch: branchFor(feed.types) };
    const passed = owner.history.progressOf(cursor)?.position ?? 0;
    const shared = owner.history
      .messagesFor(subscriber, cursor)
      .filter(({ position, entry }) => position <= passed && types.includes(entry.type))
      .filter((message) => !isDiscarded(owner.history.correctionOf(subscriber, message)))
      .map(({ envelope }) => envelope.id);
    const log = nameOf({ stream: remoteName(app, stream), key });
    const copied =
      reader.history.logs
        .get(log)
        ?.events.toSorted(inOwnersOrder)
        .map(({ entry }) => entry.causationId) ?? [];
    if (copied.join() === shared.join()) continue;
    const isBehind = copied.join() === shared.filter((id) => copied.includes(id)).join();
    return { log, isBehind, detail: `${log} has copies of [${copied}], and ${app} has shared [${shared}]` };
  }
  return undefined;
}

function isDiscarded(correction: Correction | undefined): boolean {
  return correction !== undefined && !correction.replacement;
}
