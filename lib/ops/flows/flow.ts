import pMap from 'p-map';
import { listenersOf } from '../../core/delivery/index.ts';
import { CORRELATION_INDEX, correlationPartition } from '../../core/log/index.ts';
import { type IndexHit, limits, type Page } from '../../core/ports/index.ts';
import {
  type Deployment,
  type Runtime,
  type SubscriberPlan,
  subscriberOf,
} from '../../core/runtime/index.ts';
import { arrivalOf, effectsOf, type Handled, type Search } from './effects.ts';
import { type Followers, formerHandlings, readFollowers } from './former.ts';
import { ifSmall, type Located, locate, messagesAt } from './locate.ts';
import { readingOnce } from './reading.ts';
import { runAt, workflowOf } from './runs.ts';
import { deliveriesTo } from './subscriptions.ts';
import type { Flow, FlowMessage, FlowStatus, Handling } from './types.ts';
import { verdictOn } from './verdict.ts';

/** A flow shows this many messages, those nearest to its start. */
export const FLOW_MESSAGES = 300;

interface Tracing extends Search {
  /** Found without a search: the causes of the message that was asked for, and what left a trail. */
  readonly known: readonly Located[];
  readonly startedAt: number;
  readonly followers: Followers;
}

/** A message whose handlings are still to be filled in. */
interface Branch {
  readonly located: Located;
  readonly message: FlowMessage & { readonly handlings: Handling[] };
}

/** The flow that the event or command with this id is part of. */
export async function traceFlow(deployment: Deployment, id: string): Promise<Flow | undefined> {
  const runtime = readingOnce(deployment.runtime);
  const asked = await locate(runtime, id);
  if (!asked) return undefined;
  const { correlationId } = asked.envelope;
  const marks = await markedCommits(runtime, correlationId);
  const trail = await messagesAt(runtime, marks.items);
  const line = await lineOf(runtime, asked, trail);
  const first = line.at(-1) as Located;
  const tracing: Tracing = {
    runtime,
    deployment,
    outputs: outputsOf(deployment),
    placed: new Set(),
    partial: marks.more,
    known: [...trail, ...line],
    startedAt: first.commit.time,
    followers: await readFollowers(runtime),
  };

  const all = await place(tracing, [first]);
  for (let level = [...all]; level.length > 0; all.push(...level)) {
    level = (await pMap(level, (branch) => grow(tracing, branch), { concurrency: 10 })).flat();
  }
  const status = statusOf(all.flatMap(({ message }) => message.handlings));
  // A handler may have left its mark after the trail was read, and before its progress was.
  const hasMoved =
    status !== 'stuck' &&
    (await markedCommits(deployment.runtime, correlationId)).items.length > marks.items.length;
  const happened = all.filter(({ message }) => Date.parse(message.time) <= runtime.clock.now());
  const newest = Math.max(...all.map(({ located }) => located.commit.time));
  const { indexLagMs } = runtime.settings;
  const isFresh = indexLagMs !== undefined && runtime.clock.now() < newest + indexLagMs;
  return {
    correlationId,
    status: hasMoved ? 'running' : status,
    durationMs: Math.max(0, ...happened.map(({ message }) => message.offsetMs)),
    partial: tracing.partial,
    provisional: status === 'finished' && !hasMoved && isFresh,
    root: (all[0] as Branch).message,
  };
}

function markedCommits({ store }: Runtime, correlationId: string): Promise<Page<IndexHit>> {
  return store.lookup(CORRELATION_INDEX, correlationPartition(correlationId), { limit: FLOW_MESSAGES });
}

/** A message, its cause, the cause of that, and so on. */
async function lineOf(runtime: Runtime, message: Located, trail: readonly Located[]): Promise<Located[]> {
  const line = [message];
  for (let id = message.envelope.causationId; id !== null && line.length <= 2 * limits.hops; ) {
    const cause = trail.find(({ envelope }) => envelope.id === id) ?? (await locate(runtime, id));
    if (!cause) break;
    line.push(cause);
    id = cause.envelope.causationId;
  }
  return line;
}

function outputsOf({ plan: { nodes, wiring } }: Deployment): Search['outputs'] {
  // All that a workflow sends is letters, which leave a trail.
  const emitters = nodes.filter(({ kind, emits }) => kind !== 'workflow' && emits.length > 0);
  return new Map(
    emitters.map(({ id, emits }) => [id, emits.flatMap((type) => wiring.events[type]?.stream ?? [])]),
  );
}

/** Gives messages their place in the tree, once each. An event that was sent to another log is shown as it arrived. */
async function place(tracing: Tracing, messages: readonly Located[]): Promise<Branch[]> {
  const { placed, startedAt } = tracing;
  const branches: Branch[] = [];
  for (const found of messages) {
    if (placed.has(found.envelope.id)) continue;
    if (placed.size >= FLOW_MESSAGES) {
      tracing.partial = true;
      break;
    }
    const located = (found.entry.kind === 'event' && (await arrivalOf(tracing, found))) || found;
    placed.add(found.envelope.id).add(located.envelope.id);
    const { data, ...envelope } = located.envelope;
    const kind = located.entry.kind ?? 'event';
    const offsetMs = Math.max(Date.parse(envelope.time) - startedAt, 0);
    branches.push({ located, message: { ...envelope, kind, data: ifSmall(data), offsetMs, handlings: [] } });
  }
  return branches;
}

/** Fills in who handles a message, and returns the effects. */
async function grow(tracing: Tracing, { located, message }: Branch): Promise<Branch[]> {
  // An import brings no sends and no progress to follow.
  if (located.entry.imported) tracing.partial = true;
  const known = tracing.known.filter(({ envelope }) => envelope.causationId === message.id);
  const receivers = receiversOf(tracing.runtime, located);
  const [current, former] = await Promise.all([
    Promise.all(receivers.map((subscriber) => handlingBy(tracing, subscriber, located))),
    formerHandlings(tracing, tracing.followers, receivers, located),
  ]);
  const results = [...current, ...former];
  // A command has one handler, so all that follows from it is that handler's doing.
  const authorOf = ({ envelope }: Located): string => located.entry.to ?? envelope.source;
  for (const subscriber of new Set(known.map(authorOf))) {
    if (results.some(({ handling }) => handling.subscriber === subscriber)) continue;
    results.push({ handling: { subscriber, state: 'done' }, found: [] });
  }

  const branches: Branch[] = [];
  for (const { handling, found } of results) {
    const own = known.filter((effect) => authorOf(effect) === handling.subscriber);
    const effects = await place(tracing, [...found, ...own]);
    effects.sort((a, b) => a.message.offsetMs - b.message.offsetMs);
    message.handlings.push({ ...handling, effects: effects.map((effect) => effect.message) });
    branches.push(...effects);
  }
  if (located.entry.to === undefined) {
    const { handlings, more } = await deliveriesTo(tracing.runtime, tracing.deployment.plan, located);
    message.handlings.push(...handlings);
    tracing.partial ||= more;
  }
  return branches;
}

async function handlingBy(tracing: Tracing, subscriber: SubscriberPlan, message: Located): Promise<Handled> {
  const { runtime, deployment } = tracing;
  const { verdict, cursor } = await verdictOn(runtime, subscriber, message);
  const workflow = workflowOf(deployment.plan, subscriber.id);
  const handling = { subscriber: workflow?.id ?? subscriber.id, ...verdict, reply: ifSmall(verdict.reply) };
  if (verdict.state !== 'done') return { handling, found: [] };
  const run = workflow && (await runAt(runtime, workflow, message.envelope.key));
  return { handling: { ...handling, run }, found: await effectsOf(tracing, cursor, message) };
}

function receiversOf({ wiring }: Runtime, { entry, commit }: Located): SubscriberPlan[] {
  if (entry.to !== undefined) return [subscriberOf(wiring, entry.to) ?? []].flat();
  return listenersOf(wiring, entry.type, entry.quiet ?? false, entry.heardBy).filter(
    ({ homes }) => commit.log.stream in homes,
  );
}

const STATUS_BY_URGENCY = ['stuck', 'running', 'waiting'] as const;

function statusOf(handlings: readonly Handling[]): FlowStatus {
  const statuses = new Set(handlings.map(statusOfHandling));
  return STATUS_BY_URGENCY.find((status) => statuses.has(status)) ?? 'finished';
}

function statusOfHandling({ state, incident, run }: Handling): FlowStatus {
  if (incident || state === 'paused' || run?.status === 'failed') return 'stuck';
  if (state === 'pending' || state === 'repairing' || run?.status === 'running') return 'running';
  const waits = ['scheduled', 'offered', 'retrying', 'held'].includes(state);
  return waits || run?.status === 'waiting' ? 'waiting' : 'finished';
}
