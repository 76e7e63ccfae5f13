import type { Envelope, MessageType } from '../../model/messages.ts';
import { upcast } from '../values.ts';

export type Types = ReadonlyMap<string, MessageType>;

/** A topic's event as consumers get it. One that was published before the app declared its type has another stream, and stays as it is. */
export function upcastInTopic(types: Types, envelope: Envelope): Envelope {
  const type = types.get(envelope.type);
  return type?.kind === 'event' && type.stream === envelope.stream ? upcast(type, envelope) : envelope;
}

export function upcastPage<Page extends { readonly events: readonly Envelope[] }>(
  types: Types,
  page: Page,
): Page {
  return { ...page, events: page.events.map((event) => upcastInTopic(types, event)) };
}
