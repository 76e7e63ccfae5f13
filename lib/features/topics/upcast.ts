import { readable, upcast } from '../../core/contracts/index.ts';
import type { Envelope, MessageType } from '../../model/messages.ts';

export type Types = ReadonlyMap<string, MessageType>;

/** An event that was published before the app declared its type has another stream, and stays as it is. */
function typeOf(types: Types, envelope: Envelope): MessageType | undefined {
  const type = types.get(envelope.type);
  return type?.kind === 'event' && type.stream === envelope.stream ? type : undefined;
}

/** A topic's event as a subscription's consumer gets it. */
export function upcastInTopic(types: Types, envelope: Envelope): Envelope {
  return upcast(typeOf(types, envelope), envelope);
}

/** A topic's event as a read gives it. */
export function readableInTopic(types: Types, envelope: Envelope): Envelope {
  return readable(typeOf(types, envelope), envelope);
}

export function upcastPage<Page extends { readonly events: readonly Envelope[] }>(
  types: Types,
  page: Page,
): Page {
  return { ...page, events: page.events.map((event) => readableInTopic(types, event)) };
}
