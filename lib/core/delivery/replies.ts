import type { Refusal } from '../../model/messages.ts';
import type { Delivery } from './cursor.ts';
import type { Step } from './save.ts';

/** The stored answer to an awaited letter. */
export type Reply = { readonly result: unknown } | { readonly refusal: Refusal };

/** The part of a step that answers an awaited letter: the reply commits with the decision. */
export function answering({ entry }: Delivery, reply: unknown): Pick<Step, 'value' | 'wakeups'> {
  return entry.awaited ? { value: reply, wakeups: entry.replyTo && [entry.replyTo] } : {};
}

/** An app may refuse with this code too, so only a command's correction proves that it was discarded. */
export const DISCARDED = 'discarded';

export function discardedReply({ correction }: Delivery): Reply {
  return {
    refusal: { code: DISCARDED, detail: correction?.reason ?? 'An operator discarded the command' },
  };
}
