import * as z from 'zod/mini';
import { checkedKey, parse } from '../../core/contracts/index.ts';
import { distinct, getOrCreate, limits, Unavailable } from '../../core/ports/index.ts';
import { type Publication, storeWhole } from '../../core/publish/index.ts';
import type { Runtime } from '../../core/runtime/index.ts';
import { digest } from '../../core/store/index.ts';
import { JsonResponse } from '../../http/json-response.ts';
import { isoTime, keyInput } from '../../http/parameters.ts';
import { type ApiContext, type Route, route } from '../../http/route.ts';
import { BatonError, notOpen } from '../../model/errors.ts';
import type { AnyEvent, MessageType } from '../../model/messages.ts';
import { type Destination, dataCheck, readTopic, topicLimits, topicPublication } from '../topics/index.ts';
import { entryOfCloudEvent, isCloudEvent, withHeaderAttributes } from './cloudevents.ts';

const eventInput = z.strictObject({
  type: z.string(),
  data: z.optional(z.unknown()),
  id: z.optional(keyInput),
  key: z.optional(keyInput),
  topics: z.optional(z.array(z.string()).check(z.maxLength(topicLimits.topicsPerEvent))),
  deliverAt: z.optional(isoTime),
});

export const eventRoutes: readonly Route[] = [
  route({
    method: 'POST',
    path: '/events',
    access: 'publish',
    summary: 'Publish one event or an array of them, also as CloudEvents',
    body: z.unknown(),
    responses: { 202: 'Stored' },
    async handle(request, context) {
      const body = withHeaderAttributes(request.body, request.headers);
      const entries: unknown[] = Array.isArray(body) ? body : [body];
      if (entries.length > limits.eventsPerRequest) {
        const message = `${entries.length} events is past the limit of ${limits.eventsPerRequest} in one request`;
        throw new BatonError('too-many-events', message);
      }
      const find = destinations(context.runtime);
      const requestId = requestIdIn(request.headers);
      const publications: Publication[] = [];
      for (const [index, entry] of entries.entries()) {
        const path = Array.isArray(body) ? `body[${index}]` : 'body';
        const input = isCloudEvent(entry) ? entryOfCloudEvent(entry, context.types, path) : entry;
        publications.push(await accept(context, find, input, path, requestId && `${requestId}_${index}`));
      }
      const events = await storeWhole(context.runtime, { source: 'api', publications });
      // A 202 says that the events are in their logs, and gives their ids.
      if (!events) throw new Unavailable('The events are stored, and are still on their way to their logs.');
      return new JsonResponse({ events }, 202);
    },
  }),
];

/** With an `Idempotency-Key`, an event that has no id gets one from the key and its place in the request. */
function requestIdIn(headers: Headers): string | undefined {
  const key = headers.get('idempotency-key');
  return key === null ? undefined : `idempotency-key_${digest(checkedKey(key, 'Idempotency-Key'))}`;
}

type FindTopic = (name: string, path: string) => Promise<Destination>;

/** Reads each topic once for a request. */
function destinations(runtime: Runtime): FindTopic {
  const known = new Map<string, Promise<Destination>>();
  return (name, path) => {
    return getOrCreate(known, name, () =>
      readTopic(runtime, name, path).then((topic) => ({ ...topic, check: dataCheck(topic) })),
    );
  };
}

async function accept(
  context: ApiContext,
  find: FindTopic,
  entry: unknown,
  path: string,
  defaultId: string | undefined,
): Promise<Publication> {
  const { topics = [], data, ...fields } = parse(eventInput, entry, path, 'invalid-request');
  const input = { ...fields, id: fields.id ?? defaultId, data };
  const type = openEvent(context, input.type, path);
  if (!type && topics.length === 0) {
    const name = JSON.stringify(input.type.slice(0, 200));
    throw new BatonError(
      'unknown-type',
      `${path}.type: the app has no event ${name}, so it needs \`topics\``,
    );
  }
  const found = await Promise.all(distinct(topics).map((name) => find(name, `${path}.topics`)));
  return topicPublication(context.runtime, type, input, found, `${path}.`);
}

/** Returns the event type if outside callers may publish it, or undefined if the app does not declare it. */
function openEvent(context: ApiContext, name: string, path: string): AnyEvent | undefined {
  const type = context.types.get(name) ?? standIn(context, name);
  if (type?.kind === 'command')
    throw new BatonError('unknown-type', `${path}.type: ${name} is a command. Send it to /commands/${name}.`);
  // Whether a remote's event may be published is checked when it is addressed.
  if (!type || type.open || type.remote) return type;
  throw notOpen(name, `${path}.type: `);
}

/** A local run takes another app's event under its declared name too, if only one type has that name. */
function standIn({ app, runtime: { settings } }: ApiContext, name: string): MessageType | undefined {
  if (!settings.standsInFor?.length) return undefined;
  const [first, second] = app.messages.filter(({ type }) => type.remote?.type === name);
  return second ? undefined : first?.type;
}
