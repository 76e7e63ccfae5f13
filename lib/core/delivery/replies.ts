import type { Delivery } from './cursor.ts';
import type { Move } from './save.ts';
import type { Reply } from './stored.ts';

/** The part of a move that answers an awaited inbox message, so that the reply commits with the results. */
export function answering({ entry }: Delivery, reply: unknown): Pick<Move, 'value' | 'wakeups'> {
  return entry.awaited ? { value: reply, wakeups: entry.replyTo && [entry.replyTo] } : {};
}

/** An app may refuse with this code too, so only a command's correction proves that it was discarded. */
export const DISCARDED = 'discarded';

export function discardedReply({ correction }: Delivery): Reply {
  return {
    refusal: { code: DISCARDED, detail: correction?.reason ?? 'An operator discarded the command' },
  };
}
