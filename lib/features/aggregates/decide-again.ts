// An erasure cannot see from a reply whether it quotes the subject or only has an equal value. But `decide` is pure, so
// it can be asked what it would have replied without the subject's data.

import { opened } from '../../core/contracts/index.ts';
import { type Reply, uncheckedReply } from '../../core/delivery/index.ts';
import {
  commitsFrom,
  contentOf,
  type Entry,
  eventEnvelope,
  type OutboxMessage,
  sendEnvelope,
  sequenceBefore,
} from '../../core/log/index.ts';
import { getOrCreate, groupBy, isUnavailable } from '../../core/ports/index.ts';
import type { Deployment, Runtime } from '../../core/runtime/index.ts';
import { type LogId, partitions } from '../../core/store/index.ts';
import type { Aggregate } from '../../model/aggregate.ts';
import { declaredOfKind } from '../../model/app.ts';
import { tentative } from './decide.ts';
import { folderOf } from './state.ts';
import { Untrackable } from './tracked-state.ts';

export interface Answered {
  readonly command: OutboxMessage;
  /** Epoch milliseconds. */
  readonly sentAt: number;
  readonly reply: Reply;
}

type Erase = <E extends Entry>(entry: E) => E;

/**
 * The replies that these commands get if `erase` is applied to the events before them. There is none for a command
 * that no aggregate decides, whose aggregate has `consult`, or on which the app's code now throws.
 */
export async function decideAgain(
  { runtime, app }: Deployment,
  all: readonly Answered[],
  erase: Erase,
): Promise<Map<Answered, Reply>> {
  const replies = new Map<Answered, Reply>();
  const aggregates = declaredOfKind<Aggregate>(app, 'aggregate');
  for (const group of groupBy(all, ({ command }) => partitions.log(command.target))) {
    const log = group[0].command.target;
    const aggregate = aggregates.find(({ definition }) => definition.stream === log.stream)?.definition;
    if (!aggregate || aggregate.consult) continue;
    const bySequence = new Map<number, Answered[]>();
    for (const one of group) {
      // A reply from before the app had `personal` does not say which state it was made from.
      const sequence = one.reply.sequence ?? (await sequenceBefore(runtime, log, one.sentAt));
      getOrCreate(bySequence, sequence, () => []).push(one);
    }
    await visitStates(runtime, aggregate, log, new Set(bySequence.keys()), erase, (sequence, state) => {
      for (const one of bySequence.get(sequence) ?? []) {
        const reply = replyTo(runtime, aggregate, state, erase(one.command), one.sentAt);
        if (reply) replies.set(one, reply);
      }
    });
  }
  return replies;
}

/** The result is not checked, because what `erase` leaves need not pass the result's schema. */
function replyTo(
  runtime: Runtime,
  aggregate: Aggregate,
  state: string,
  command: OutboxMessage,
  time: number,
): Reply | undefined {
  const type = aggregate.on.find((one) => one.type === command.type);
  const { commit } = tentative(runtime, command.target, { state, unsaved: 0 });
  try {
    const envelope = type && opened(type, sendEnvelope({ ...commit, time }, command, 0));
    return envelope && uncheckedReply(aggregate.decide(JSON.parse(state), envelope));
  } catch {
    return undefined;
  }
}

/** Folds a log once, and gives `visit` the state at each of the sequences. It stops early if `evolve` throws. */
async function visitStates(
  runtime: Runtime,
  aggregate: Aggregate,
  log: LogId,
  sequences: ReadonlySet<number>,
  erase: Erase,
  visit: (sequence: number, state: string) => void,
  tracks = true,
): Promise<void> {
  const folder = folderOf(aggregate, JSON.stringify(aggregate.initial), tracks);
  const last = Math.max(...sequences);
  if (sequences.has(0)) visit(0, folder.text());
  try {
    for await (const commit of commitsFrom(runtime, log, undefined)) {
      if (commit.after >= last) return;
      for (const [index, entry] of (await contentOf(runtime, commit)).events.entries()) {
        const event = eventEnvelope(commit, erase(entry), index);
        folder.add(event);
        if (sequences.has(event.sequence)) visit(event.sequence, folder.text());
      }
    }
  } catch (error) {
    if (isUnavailable(error)) throw error;
    if (tracks && error instanceof Untrackable)
      await visitStates(runtime, aggregate, log, sequences, erase, visit, false);
  }
}
