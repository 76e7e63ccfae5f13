import { worker } from '../../../core/delivery/index.ts';
import { eachRecord, type HandlerFactory, splitByKind } from '../../../core/runtime/index.ts';
import { removeReplyQueue, replyCopies } from '../reply-queues.ts';
import type { QueueEnded, ReplyReady } from '../stored.ts';
import { copier, copyOf } from './copies.ts';

/** Appends what reaches a topic later than its request: delayed events, and replies. Removes reply queues. */
export const create: HandlerFactory = (context) => {
  const { runtime } = context;
  const store = copier(runtime);
  const delayed = worker(context, {
    kind: 'per-key',
    async handle({ envelope, entry }) {
      await store([copyOf({ ...envelope, ...entry.origin }, { stream: envelope.stream, key: envelope.key })]);
      return {};
    },
  });
  const replies = eachRecord<ReplyReady>(context, async ({ message }) =>
    store(await replyCopies(runtime, message)),
  );
  const removals = eachRecord<QueueEnded>(context, ({ message }) => removeReplyQueue(runtime, message.queue));
  return splitByKind('reply', replies, splitByKind('queue-ended', removals, delayed));
};
