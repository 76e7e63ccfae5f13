import { checkedKey, parse } from '../../core/contracts/index.ts';
import { postToInbox } from '../../core/log/index.ts';
import type { Ports } from '../../core/ports/index.ts';
import type { Receipt } from '../../core/publish/index.ts';
import { digest, write } from '../../core/store/index.ts';
import type { Processor } from '../../model/processor.ts';
import type { OutsideEvent, Source } from '../../model/source.ts';
import { inboxCommand, inboxProcessor } from '../processors/index.ts';

/** The stored type of an outside event. No type of an app can have a colon in its name. */
export const TYPE = 'outside:event';

/** The id of a stored outside event starts with this. It is also the event's key in the source's inbox. */
export const ID_PREFIX = 'src_';

/** The detail is checked here and not by the command's type, so that errors name the detail's fields. */
export function opened(source: Source, raw: OutsideEvent): { event: OutsideEvent; sourceId: string } {
  const event = { ...raw, detail: parse(source.detail, raw.detail, 'data.detail', 'schema-mismatch') };
  return { event, sourceId: checkedKey(source.idOf(event), 'The result of idOf') };
}

export function asProcessor(source: Source, domain?: string): Processor {
  const handle: Processor['handle'] = ({ data }, context) =>
    source.handle(opened(source, data as OutsideEvent).event, context);
  return inboxProcessor(TYPE, { ...source, handle }, domain);
}

/** Stores an event as it came, once for each source id. */
export async function admit(
  ports: Ports,
  subscriber: string,
  source: Source,
  event: OutsideEvent,
): Promise<Receipt> {
  const key = sourceIdOf(source, event);
  const id = ID_PREFIX + digest(subscriber, key);
  const command = inboxCommand({ type: TYPE, data: event, id, source: event.source, to: subscriber }, key);
  const conflicts = await write(ports, [await postToInbox(ports, id, command)]);
  return { id, duplicate: conflicts.length > 0 };
}

function sourceIdOf(source: Source, event: OutsideEvent): string {
  try {
    return opened(source, structuredClone(event)).sourceId;
  } catch {
    // The event must still be stored. The handler meets the same error, which opens an incident.
    return event.id;
  }
}
