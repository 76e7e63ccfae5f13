import pMap from 'p-map';
import { checkedKey } from '../../../core/contracts/index.ts';
import type { Reply } from '../../../core/delivery/index.ts';
import type { OutboxMessage } from '../../../core/log/index.ts';
import { BatonError } from '../../../model/errors.ts';
import type { RunData, SendStep } from '../../../model/workflows/steps.ts';
import type { Graph } from '../machine/graph.ts';
import { taskStateOf } from '../machine/graph.ts';
import type { OpenStep } from '../runs/stored.ts';
import type { RunUpdate, StepOutcome } from '../runs/update.ts';
import { recordUndo } from './compensate.ts';
import { dataOf, readRunData, replyOf } from './data.ts';
import {
  messageAsHandled,
  outboxMessageFor,
  READS_AT_ONCE,
  sendAndAwaitReplies,
  wasDiscarded,
} from './inbox.ts';

const MAX_COMMANDS = 1000;

/**
 * Sends a step's messages, and returns its outcome once all are answered. It waits for the replies even if the run has
 * failed, because they say what there is to compensate.
 */
export async function pollSend(
  update: RunUpdate,
  graph: Graph,
  step: SendStep,
  open: OpenStep,
): Promise<StepOutcome | undefined> {
  const replies = await sendAndAwaitReplies(update, open, async () =>
    update.run.failure ? [] : sendsOf(update, graph, step),
  );
  if (!replies) return undefined;
  await planCompensation(update, graph, step, open, replies);
  const refused = replies.find((reply) => 'refusal' in reply);
  if (refused) {
    const discarded = await wasDiscarded(update, open, replies.indexOf(refused), refused);
    return { status: 'refused', refusal: refused.refusal, discarded };
  }
  if (open.letters?.cut) return { status: 'cancelled' };
  const results = replies.map((reply) => ('result' in reply ? reply.result : undefined));
  return { status: 'succeeded', result: { data: step.kind === 'each' ? results : results[0] } };
}

async function sendsOf(update: RunUpdate, graph: Graph, step: SendStep): Promise<OutboxMessage[]> {
  const { recovery } = taskStateOf(graph, step.name);
  const run = await readRunData(update, graph);
  const recovered = recovery !== undefined && recovery.again in update.run.rounds;
  const data = ((recovered && step.retry) || step.data)(run);
  const all = step.kind === 'each' ? (data as readonly unknown[]) : [data];
  if (all.length > MAX_COMMANDS) {
    const message = `${all.length} commands are past the limit of ${MAX_COMMANDS} for a step`;
    throw new BatonError('too-many-commands', message);
  }
  return all.map((one) => outboxMessageFor(update, step.type, one, keyOf(step, run)));
}

function keyOf(step: SendStep, run: RunData): string | undefined {
  const key = step.key?.(run);
  return key === undefined ? undefined : checkedKey(key, 'key');
}

async function planCompensation(
  update: RunUpdate,
  graph: Graph,
  step: SendStep,
  open: OpenStep,
  replies: readonly Reply[],
): Promise<void> {
  if (!step.compensate) return;
  const { command, data } = step.compensate;
  const done = replies.flatMap((reply, index) => ('result' in reply ? { index, result: reply.result } : []));
  if (done.length === 0) return;
  const run = await readRunData(update, graph);
  const handled = await pMap(
    done,
    async ({ index, result }) => ({ message: await messageAsHandled(update, open, index), result }),
    { concurrency: READS_AT_ONCE },
  );
  const sends = handled.map(({ message, result }) => {
    const undo = data({ sent: dataOf(step.type, message), result: replyOf(step.type, result) }, run);
    return outboxMessageFor(update, command, undo, keyOf(step, run));
  });
  await recordUndo(update, open, { sends });
}
