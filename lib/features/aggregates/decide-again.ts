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

/** Makes the events as an erasure leaves them, and remembers how far each log was folded. */
export interface Redoing {
  erase<E extends Entry>(entry: E): E;
  readonly folded: Map<string, Folded>;
}

/** A log's state before the commit in `slot`. */
interface Folded {
  readonly slot?: string;
  readonly sequence: number;
  readonly state: string;
}

/** No snapshot has the erased state, so a log is folded from its start. That must not take longer than an invocation. */
const MAX_SEQUENCE = 100_000;

/**
 * The replies that these commands get if the events before them are erased. There is none for a command that no
 * aggregate decides, whose aggregate has `consult`, or on which the app's code now throws. Give a log's commands in the
 * order in which they were sent, so that each call can go on from the one before.
 */
export async function decideAgain(
  { runtime, app }: Deployment,
  all: readonly Answered[],
  redoing: Redoing,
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
      if (sequence <= MAX_SEQUENCE) getOrCreate(bySequence, sequence, () => []).push(one);
    }
    if (bySequence.size === 0) continue;
    await visitStates(runtime, aggregate, log, new Set(bySequence.keys()), redoing, (sequence, state) => {
      for (const one of bySequence.get(sequence) ?? []) {
        const reply = replyTo(runtime, aggregate, state, redoing.erase(one.command), one.sentAt);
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

/** Gives `visit` the state at each of the sequences. It stops early if `evolve` throws. */
async function visitStates(
  runtime: Runtime,
  aggregate: Aggregate,
  log: LogId,
  sequences: ReadonlySet<number>,
  redoing: Redoing,
  visit: (sequence: number, state: string) => void,
  tracks = true,
): Promise<void> {
  const [first, last] = [Math.min(...sequences), Math.max(...sequences)];
  const known = redoing.folded.get(partitions.log(log));
  const start: Folded =
    known && known.sequence <= first ? known : { sequence: 0, state: JSON.stringify(aggregate.initial) };
  const folder = folderOf(aggregate, start.state, tracks);
  if (sequences.has(start.sequence)) visit(start.sequence, start.state);
  try {
    for await (const commit of commitsFrom(runtime, log, start.slot, undefined, last)) {
      const { slot, after, sequence } = commit;
      if (after >= last) return;
      if (after <= first && first < sequence)
        redoing.folded.set(partitions.log(log), { slot, sequence: after, state: folder.text() });
      for (const [index, entry] of (await contentOf(runtime, commit)).events.entries()) {
        const event = eventEnvelope(commit, redoing.erase(entry), index);
        folder.add(event);
        if (sequences.has(event.sequence)) visit(event.sequence, folder.text());
      }
    }
  } catch (error) {
    if (isUnavailable(error)) throw error;
    if (tracks && error instanceof Untrackable)
      await visitStates(runtime, aggregate, log, sequences, redoing, visit, false);
  }
}
