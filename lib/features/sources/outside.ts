import { checkedKey, parse } from '../../core/contracts/index.ts';
import { type OutboxMessage, postToInbox } from '../../core/log/index.ts';
import type { Ports } from '../../core/ports/index.ts';
import type { Receipt } from '../../core/publish/index.ts';
import { digest, write } from '../../core/store/index.ts';
import { commandType } from '../../model/messages.ts';
import type { Processor } from '../../model/processor.ts';
import type { Schema } from '../../model/schema.ts';
import type { OutsideEvent, Source } from '../../model/source.ts';

/** No type of an app can have a colon in its name. */
const TYPE = 'outside:event';

/** `opened` checks the detail, so that errors name its fields. */
const anyEvent: Schema = { '~standard': { version: 1, vendor: 'baton', validate: (value) => ({ value }) } };

function opened(source: Source, raw: OutsideEvent): { event: OutsideEvent; sourceId: string } {
  const event = { ...raw, detail: parse(source.detail, raw.detail, 'data.detail', 'schema-mismatch') };
  return { event, sourceId: checkedKey(source.idOf(event), 'The result of idOf') };
}

/** A stored outside event is a command for its source, and so gets retries, repair and incidents like any other. */
export function asProcessor(source: Source, domain: string): Processor {
  return {
    ...source,
    kind: 'processor',
    on: [commandType(domain, TYPE, { data: anyEvent })],
    ordered: true,
    handle: ({ data }, context) => source.handle(opened(source, data as OutsideEvent).event, context),
  };
}

/** Stores an event as it came, once for each source id. */
export async function admit(
  ports: Ports,
  subscriber: string,
  source: Source,
  event: OutsideEvent,
): Promise<Receipt> {
  const key = sourceIdOf(source, event);
  const id = `src_${digest(subscriber, key)}`;
  const send: OutboxMessage = {
    kind: 'command',
    type: TYPE,
    version: 1,
    data: event,
    id,
    source: event.source,
    hops: 0,
    to: subscriber,
    target: { stream: '', key },
  };
  const conflicts = await write(ports, [await postToInbox(ports, id, send)]);
  return { id, duplicate: conflicts.length > 0 };
}

function sourceIdOf(source: Source, event: OutsideEvent): string {
  try {
    return opened(source, structuredClone(event)).sourceId;
  } catch {
    // It must be kept all the same. The handler meets the same error, and that opens the incident.
    return event.id;
  }
}
