import { deliveriesOf } from '../delivery/cursors/backlog.ts';
import type { Delivery } from '../delivery/cursors/cursor.ts';
import { putAnswered } from '../delivery/saving/save.ts';
import type { Reply } from '../delivery/stored.ts';
import { hiddenFromRelay } from '../delivery/waking/relay.ts';
import { commitOf } from '../log/commit.ts';
import type { OutboxMessage } from '../log/entries.ts';
import { inboxLog, postToInbox } from '../log/inbox.ts';
import type { Ports, Write } from '../ports/ports.ts';
import { required } from '../ports/required.ts';
import { assertNoLargeRepeat } from '../retention/inbox.ts';

/** A command that is not stored yet, and that its sender means to store together with its reply. */
export interface UnsentCommand {
  /** The command as its handler's worker would read it. */
  readonly delivery: Delivery;
  /** The same items as a queued command leaves behind. They conflict if its id is already used. */
  writes(reply: Reply): Promise<Write[]>;
}

export async function unsentCommand(
  ports: Ports,
  send: OutboxMessage & { id: string },
): Promise<UnsentCommand> {
  await assertNoLargeRepeat(ports, send);
  const post = await postToInbox(ports, send.id, { ...send, answered: true });
  const commit = commitOf(inboxLog(send.to, send.id), post.put);
  const [delivery] = await deliveriesOf(ports, commit, 'sends', () => true);
  return {
    delivery: required(delivery, 'the command in its own commit'),
    writes: async (reply) => [
      { ...post, put: hiddenFromRelay(post.put) },
      await putAnswered(ports, send.to, send.id, reply),
    ],
  };
}
