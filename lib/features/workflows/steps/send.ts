import { checkedKey } from '../../../core/contracts/index.ts';
import type { Reply } from '../../../core/delivery/index.ts';
import type { OutboxMessage } from '../../../core/log/index.ts';
import { BatonError } from '../../../model/errors.ts';
import type { Compensation, RunData, SendStep } from '../../../model/workflows/steps.ts';
import type { Graph, TaskState } from '../machine/graph.ts';
import type { OpenStep, Versioned } from '../runs/stored.ts';
import type { RunUpdate, StepOutcome } from '../runs/update.ts';
import { recordUndo } from './compensate.ts';
import { dataOf, readRunData, replyOf } from './data.ts';
import { messagesAsHandled, outboxMessageFor, sendAndAwaitReplies, wasDiscarded } from './inbox.ts';

const MAX_COMMANDS = 1000;

/** Moves a step that sends. Even in a run that has failed it waits for its replies, which say what there is to compensate. */
export async function pollSend(
  update: RunUpdate,
  graph: Graph,
  state: TaskState,
  open: OpenStep,
): Promise<StepOutcome | undefined> {
  const step = state.action as SendStep;
  const replies = await sendAndAwaitReplies(update, open, async () =>
    update.run.failure ? [] : sendsOf(update, graph, state),
  );
  if (!replies) return undefined;
  if (step.compensate) await planCompensation(update, graph, step, open, replies);
  const refused = replies.find((reply) => 'refusal' in reply);
  if (refused) {
    const discarded = await wasDiscarded(update, open, replies.indexOf(refused), refused);
    return { status: 'refused', refusal: refused.refusal, discarded };
  }
  if (open.letters?.cut) return { status: 'cancelled' };
  const results = replies.map((reply) => (reply as { result: unknown }).result);
  return { status: 'succeeded', result: { data: step.kind === 'each' ? results : results[0] } };
}

async function sendsOf(
  update: RunUpdate,
  graph: Graph,
  { action, recovery }: TaskState,
): Promise<OutboxMessage[]> {
  const step = action as SendStep;
  const run = await readRunData(update, graph);
  const recovered = recovery !== undefined && recovery.again in update.run.rounds;
  const data = ((recovered && step.retry) || step.data)(run);
  const all = step.kind === 'each' ? (data as readonly unknown[]) : [data];
  if (all.length > MAX_COMMANDS) {
    throw new BatonError(
      'too-many-commands',
      `${all.length} commands are past the limit of ${MAX_COMMANDS} for a step`,
    );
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
  const { command, data } = step.compensate as Compensation;
  const done = replies.flatMap((reply, index) => ('result' in reply ? { index, result: reply.result } : []));
  if (done.length === 0) return;
  const run = await readRunData(update, graph);
  const given = await messagesAsHandled(
    update,
    open,
    done.map(({ index }) => index),
  );
  const sends = done.map(({ result }, index) => {
    const sent = dataOf(step.type, given[index] as Versioned);
    return outboxMessageFor(
      update,
      command,
      data({ sent, result: replyOf(step.type, result) }, run),
      keyOf(step, run),
    );
  });
  await recordUndo(update, open, { sends });
}
