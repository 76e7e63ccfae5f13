import { relocated } from '../../http/openapi.ts';
import type { AppMap, MessageInfo } from '../../ops/flows/types.ts';

const text = { type: 'string' };

const envelope = {
  id: text,
  version: { type: 'integer' },
  stream: text,
  key: text,
  sequence: { type: 'integer' },
  time: { ...text, format: 'date-time' },
  source: text,
  correlationId: text,
  causationId: { type: ['string', 'null'] },
};

const byName = <T>(all: readonly T[], entry: (one: T) => [string, unknown]): object =>
  Object.fromEntries(all.map(entry));

/** An AsyncAPI 3 document: a channel for each event and command, and an operation for each arrow of the map. */
export function asyncApiOf({ nodes, messages }: AppMap): object {
  const known = new Set(messages.map(({ type }) => type));
  const arrows = nodes.flatMap((node) => [
    ...node.on.map((type) => ({ node, type, action: 'receive' })),
    ...node.emits.map((type) => ({ node, type, action: 'send' })),
  ]);
  return {
    asyncapi: '3.0.0',
    info: { title: 'Baton', version: '1' },
    defaultContentType: 'application/json',
    channels: byName(messages, ({ kind, type, stream, domain }) => [
      type,
      {
        address: kind === 'event' ? `${stream}/{key}` : `commands/${type}`,
        parameters: kind === 'event' ? { key: { description: "The log's key" } } : undefined,
        messages: { [type]: { $ref: `#/components/messages/${type}` } },
        tags: [{ name: domain }],
      },
    ]),
    operations: byName(
      arrows.filter(({ type }) => known.has(type)),
      ({ node, type, action }) => [
        `${node.id}.${action}.${type}`,
        {
          action,
          summary: node.description,
          channel: { $ref: `#/channels/${type}` },
          tags: [{ name: node.domain }],
        },
      ],
    ),
    components: {
      messages: byName(messages, (message) => [message.type, messageOf(message)]),
      schemas: byName(messages, ({ type, schema }) => [type, relocated(schema, type)]),
    },
  };
}

function messageOf({ type, description }: MessageInfo): object {
  const properties = { ...envelope, type: { const: type }, data: { $ref: `#/components/schemas/${type}` } };
  return {
    name: type,
    summary: description,
    correlationId: { location: '$message.payload#/correlationId' },
    payload: { type: 'object', required: Object.keys(properties), properties },
  };
}
