import { PermanentError } from '../../../model/errors.ts';
import type { Answer, Envelope, MessageType, Outcome, Outgoing } from '../../../model/messages.ts';
import { checkedRetry, type RetryPolicy } from '../../../model/retry.ts';
import type { SubscriberOptions } from '../../../model/subscriber.ts';
import { address, type Provenance } from '../../contracts/address.ts';
import { storable } from '../../contracts/storable.ts';
import { opened } from '../../contracts/upcast.ts';
import { byType, parse } from '../../contracts/values.ts';
import type { OutboxMessage } from '../../log/entries.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import type { Delivery } from '../cursors/cursor.ts';
import { droppedTypeError } from '../cursors/dropped-types.ts';
import type { Reply } from '../stored.ts';

/** Each delayed message is an item of the commit's transaction. */
export const MAX_DELAYED = 25;

/** Validates what goes into a user's handler, and turns what it returns into messages and a reply. */
export interface Contract {
  open(delivery: Delivery): Envelope;
  /** Throws, so that nothing of it commits, if any part of the outcome is wrong. */
  settle(delivery: Delivery, outcome: Outcome): { sends: OutboxMessage[]; reply: Reply };
  retryOf(delivery: Delivery): RetryPolicy | undefined;
}

export function contract(
  runtime: Runtime,
  subscriber: string,
  declared: Pick<SubscriberOptions, 'retry'> & { on: readonly MessageType[]; emits: readonly MessageType[] },
): Contract {
  const on = byType(declared.on);
  const emits = byType(declared.emits);

  function open({ envelope }: Delivery): Envelope {
    const type = on.get(envelope.type);
    if (!type) throw droppedTypeError(subscriber, envelope.type);
    return opened(type, envelope);
  }

  function send(outgoing: Outgoing, provenance: Provenance, defaultKey: string): OutboxMessage {
    const type = emits.get(outgoing?.type);
    if (!type || typeof outgoing === 'function')
      throw new PermanentError('undeclared-output', `${subscriber} returned ${mistakeIn(outgoing)}`);
    // An envelope that is passed on has an id too, but no `kind`.
    if (outgoing.kind && 'id' in outgoing && outgoing.id !== undefined) {
      const message = `${type.type}.id: only a route or a caller can give one. Remove it, and let an aggregate refuse repeats.`;
      throw new PermanentError('invalid-option', message);
    }
    const context = { wiring: runtime.wiring, now: runtime.clock.now() };
    const addressed = address(context, type, outgoing, { provenance, defaultKey, path: `${type.type}.` });
    if (type.kind === 'event') return addressed;
    const onRefusal = outgoing.onRefusal ? send(outgoing.onRefusal, provenance, defaultKey) : undefined;
    return { ...addressed, onRefusal, expectedVersion: outgoing.expectedVersion ?? undefined };
  }

  function settle(delivery: Delivery, outcome: Outcome): { sends: OutboxMessage[]; reply: Reply } {
    const { envelope, entry } = delivery;
    const parts = partsOf(outcome);
    const answer = parts.findLast(isAnswer);
    const { id: causationId, correlationId } = envelope;
    const provenance = {
      source: subscriber,
      hops: entry.hops + 1,
      correlationId,
      causationId,
      ...(entry.kind === 'command' && { quiet: entry.quiet, heardBy: entry.heardBy }),
    };
    const sends = parts.flatMap((part) => (isAnswer(part) ? [] : send(part, provenance, envelope.key)));
    if (sends.filter(({ notBefore }) => notBefore !== undefined).length > MAX_DELAYED) {
      throw new PermanentError(
        'too-many-delayed',
        `One result is past the limit of ${MAX_DELAYED} delayed events and commands`,
      );
    }
    if (answer?.kind !== 'refusal')
      return { sends, reply: { result: resultOf(on.get(envelope.type), answer?.result) } };
    const { refusal } = answer;
    if (entry.awaited) return { sends, reply: { refusal } };
    if (entry.onRefusal)
      return { sends: [...sends, { ...entry.onRefusal, causationId }], reply: { refusal } };
    throw new PermanentError('refused', `${envelope.type} was refused (${refusal.code}): ${refusal.detail}`);
  }

  function retryOf(delivery: Delivery): RetryPolicy | undefined {
    if (typeof declared.retry !== 'function') return declared.retry;
    try {
      const policy = declared.retry(open(delivery));
      // A promise is no policy, and its rejection must not end the process.
      Promise.resolve(policy).catch(() => undefined);
      return checkedRetry(policy);
    } catch {
      // The failure must be recorded even if no policy can be picked for this event.
      return undefined;
    }
  }

  return { open, settle, retryOf };
}

/** Describes a part of a handler's result that cannot be sent, without quoting its data. */
function mistakeIn(part: unknown): string {
  const { type, kind, id } = Object(part);
  if (part instanceof Promise) return 'a promise where a message belongs. Is an `await` missing?';
  if (part instanceof Error) return 'an error. To fail, throw it.';
  if (typeof part === 'function' && type) return `the type ${type} itself. Call it with its data.`;
  if (typeof type === 'string' && (kind || id))
    return `${type}, which it does not declare in \`emits\` (or in \`events\` or \`sends\`, if it is an aggregate)`;
  return `a value of type ${typeof part}, which is no message. Return Event(data), Command(data), Command.reply(result), a list of those, or nothing.`;
}

/** The reply in an outcome, whether or not its result passes the command's schema. */
export function uncheckedReply(outcome: Outcome): Reply {
  const answer = partsOf(outcome).findLast(isAnswer);
  return answer?.kind === 'refusal'
    ? { refusal: answer.refusal }
    : { result: resultOf(undefined, answer?.result) };
}

function partsOf(outcome: Outcome): (Outgoing | Answer)[] {
  return [outcome].flat(2).filter((part) => part !== undefined && part !== null) as (Outgoing | Answer)[];
}

function isAnswer(part: Outgoing | Answer): part is Answer {
  return part?.kind === 'reply' || part?.kind === 'refusal';
}

function resultOf(type: MessageType | undefined, result: unknown): unknown {
  const schema = type?.kind === 'command' && type.result;
  if (schema) parse(schema, result, `${type?.type}.result`);
  return result === undefined ? null : storable(result, `${type?.type}.result`);
}
