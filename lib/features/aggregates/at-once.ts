// An aggregate's `decide` is pure, so the API can run it and store the command, its events and its reply in one
// transaction. It tries that once. If anything is in the way it stores nothing, and the command takes the queue, where
// the worker batches, retries and opens incidents.

import { LRUCache } from 'lru-cache';
import type { Reply } from '../../core/delivery/index.ts';
import type { OutboxMessage } from '../../core/log/index.ts';
import { getOrCreate } from '../../core/ports/index.ts';
import { isBehindQueued, sendCommand, unsentCommand } from '../../core/publish/index.ts';
import { type Deployment, type Runtime, registrationCache, withinTime } from '../../core/runtime/index.ts';
import { discardBlobs, partitions, write } from '../../core/store/index.ts';
import type { Aggregate } from '../../model/aggregate.ts';
import { type App, declaredOfKind } from '../../model/app.ts';
import type { AnyCommand } from '../../model/messages.ts';
import { setsLambda } from '../../model/subscriber.ts';
import { decider } from './decide.ts';
import { decisionDraft } from './draft.ts';
import { foldRecent, readRecent } from './recent.ts';
import { instanceCache, subscriberOfAggregate } from './state.ts';

/** How long the app's code may take for one command before it is stopped. */
const DECIDE_MS = 1000;

/** How long a key that has other writers is left to the worker, which stores many decisions in one commit. */
const CONTENDED_MS = 1000;

type Command = OutboxMessage & { readonly id: string };

/** Returns the reply that it has stored, or undefined if the command is still to be sent. */
type DecideAtOnce = (command: Command) => Promise<Reply | undefined>;

/** For each process, by the aggregate's subscriber id. */
const deciders = new WeakMap<Runtime, ReadonlyMap<string, DecideAtOnce>>();

/** Stores a command whose sender waits for the reply. Returns the reply if the command was decided at once. */
export async function decideOrSend(
  { runtime, app }: Pick<Deployment, 'runtime' | 'app'>,
  type: AnyCommand,
  command: Command,
): Promise<Reply | undefined> {
  const own = getOrCreate(deciders, runtime, () => decidersOf(runtime, app));
  // The worker meets the same error, and records it. If the transaction was stored after all, the command's id is
  // taken, so sending it changes nothing.
  const reply = await own
    .get(command.to)?.(command)
    .catch(() => undefined);
  if (!reply) await sendCommand(runtime, type, command);
  return reply;
}

function decidersOf(runtime: Runtime, app: App): Map<string, DecideAtOnce> {
  return new Map(
    declaredOfKind<Aggregate>(app, 'aggregate')
      .filter(({ definition }) => !needsOwnFunction(definition))
      .map(({ id, definition }) => [id, decidingAtOnce(runtime, definition)]),
  );
}

/** `consult` may call out, and `lambda` may give variables, middleware or memory that the API's function lacks. */
function needsOwnFunction(aggregate: Aggregate): boolean {
  return aggregate.consult !== undefined || setsLambda(aggregate);
}

function decidingAtOnce(runtime: Runtime, aggregate: Aggregate): DecideAtOnce {
  const { decideNow } = decider(runtime, aggregate);
  const readRegistration = registrationCache(runtime, subscriberOfAggregate(runtime.wiring, aggregate));
  const cache = instanceCache();
  const running = new Set<string>();
  const contendedAt = new LRUCache<string, number>({ max: 1000 });

  async function decide(command: Command): Promise<Reply | undefined> {
    const log = command.target;
    const [{ paused, deploying }, isBehind, recent] = await Promise.all([
      readRegistration(),
      isBehindQueued(runtime, command),
      readRecent(runtime, aggregate, log, cache.get(log.key)),
    ]);
    if (paused || deploying || isBehind || !recent) return undefined;
    const unsent = await unsentCommand(runtime, command);
    const sentAt = Date.parse(unsent.delivery.envelope.time);
    const { draft, reply } = withinTime(DECIDE_MS, () => {
      const draft = decisionDraft(runtime, aggregate, log, foldRecent(aggregate, recent), sentAt);
      const decision = decideNow(draft.decided(), unsent.delivery);
      draft.add(decision);
      return { draft, reply: decision.reply };
    });
    const writes = [...(await draft.writes()), ...(await unsent.writes(reply))];
    const conflicts = await write(runtime, writes);
    if (conflicts.length === 0) {
      cache.set(log.key, draft.instance());
      return reply;
    }
    if (conflicts.some(({ existing }) => existing?.pk === partitions.log(log)))
      contendedAt.set(log.key, runtime.clock.now());
    await discardBlobs(runtime, writes);
    return undefined;
  }

  return async (command) => {
    const { key } = command.target;
    const now = runtime.clock.now();
    if (running.has(key)) contendedAt.set(key, now);
    if (Math.abs(now - (contendedAt.get(key) ?? Infinity)) < CONTENDED_MS) return undefined;
    running.add(key);
    return decide(command).finally(() => running.delete(key));
  };
}
