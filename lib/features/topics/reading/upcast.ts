import { readable, upcast } from '../../../core/contracts/index.ts';
import type { Envelope, MessageType } from '../../../model/messages.ts';

export type Types = ReadonlyMap<string, MessageType>;

/** An event that was published before the app declared its type has another stream, and stays as it is. */
function typeOf(types: Types, envelope: Envelope): MessageType | undefined {
  const type = types.get(envelope.type);
  return type?.kind === 'event' && type.stream === envelope.stream ? type : undefined;
}

/** Upcasts an event for a subscription. It throws if an upcaster does. */
export function upcastInTopic(types: Types, envelope: Envelope): Envelope {
  return upcast(typeOf(types, envelope), envelope);
}

/** Upcasts an event for a read of the topic, which must not fail because of one event. */
export function readableInTopic(types: Types, envelope: Envelope): Envelope {
  return readable(typeOf(types, envelope), envelope);
}
