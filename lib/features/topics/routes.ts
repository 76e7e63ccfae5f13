import pMap from 'p-map';
import * as z from 'zod/mini';
import { assertJson } from '../../core/contracts/index.ts';
import { limits } from '../../core/ports/index.ts';
import { checkedId } from '../../core/publish/index.ts';
import { isoTime, paging, waitSeconds, wholeNumber } from '../../http/parameters.ts';
import { type Route, route } from '../../http/route.ts';
import { BatonError } from '../../model/errors.ts';
import type { TopicSchema } from '../../model/topics/topic.ts';
import { describeTopic } from './describe.ts';
import { readTopicEvent, readTopicHistory } from './history.ts';
import { pageOf } from './page.ts';
import { readTopicPage, type TopicRead } from './read.ts';
import { closeReplyQueue, openReplyQueue, readReplyQueue } from './reply-queues.ts';
import { schemaProblem } from './schema-check.ts';
import { subscriptionRoutes } from './subscription-routes.ts';
import { checkedName, putTopic, readTopic, type TopicRecord, topicLimits, topicPartitions } from './topic.ts';
import { readableInTopic, upcastPage } from './upcast.ts';

const reading = { ...paging, wait: waitSeconds(0) };

const readQuery = z.object({
  ...reading,
  after: z.optional(z.string()),
  // A zone's `+` that was not percent-encoded arrives as a space.
  since: z.optional(
    z.pipe(
      z.pipe(
        z.string(),
        z.transform((text) => text.replace(/ (?=\d\d:\d\d$)/, '+')),
      ),
      isoTime,
    ),
  ),
  last: z.optional(wholeNumber(0, limits.pageSize)),
  partition: z.optional(wholeNumber(0)),
});

function startOf({ after, since, cursor, last }: z.output<typeof readQuery>): TopicRead['from'] {
  const given = Object.entries({ after, since, cursor, last }).filter(([, value]) => value !== undefined);
  if (given.length > 1)
    throw new BatonError('invalid-query', `${given.map(([name]) => name).join(', ')}: give only one of them`);
  if (after !== undefined) return { after: checkedId(after, 'after') };
  if (since !== undefined) return { since: Date.parse(since) };
  if (cursor !== undefined) return { cursor };
  return last === undefined ? 'beginning' : { last };
}

function checkedSchema(schema: unknown): TopicSchema | null | undefined {
  if (schema === undefined || schema === null) return schema;
  assertJson(schema, 'schema');
  const problem = schemaProblem(schema);
  if (problem) throw new BatonError('invalid-schema', problem);
  return schema as TopicSchema;
}

export const topicRoutes: readonly Route[] = [
  route({
    method: 'GET',
    path: '/topics',
    access: 'consume',
    summary: 'List topics with their sizes',
    query: z.object(paging),
    async handle({ query }, { runtime }) {
      const { values, cursor } = await pageOf<TopicRecord>(runtime, topicPartitions.lasting, query);
      return {
        topics: await pMap(values, (topic) => describeTopic(runtime, topic), { concurrency: 16 }),
        cursor,
      };
    },
  }),
  route({
    method: 'GET',
    path: '/topics/{topic}',
    access: 'consume',
    summary: 'Get a topic',
    handle: async ({ params }, { runtime }) => describeTopic(runtime, await readTopic(runtime, params.topic)),
  }),
  route({
    method: 'PUT',
    path: '/topics/{topic}',
    access: 'operate',
    summary: 'Make a topic, or replace its schema',
    body: z.optional(
      z.strictObject({
        partitions: z.optional(z.int().check(z.minimum(1), z.maximum(topicLimits.partitions))),
        schema: z.optional(z.unknown()),
      }),
    ),
    async handle({ params, body: { partitions, schema } = {} }, { runtime }) {
      const settings = {
        name: checkedName(params.topic, 'topic'),
        partitions,
        schema: checkedSchema(schema),
      };
      return describeTopic(runtime, await putTopic(runtime, settings));
    },
  }),
  route({
    method: 'GET',
    path: '/topics/{topic}/events',
    access: 'consume',
    summary: "Read a topic's events",
    query: readQuery,
    async handle({ params, query }, { runtime, types }) {
      const from = startOf(query);
      return upcastPage(
        types,
        await readTopicPage(runtime, await readTopic(runtime, params.topic), { ...query, from }),
      );
    },
  }),
  route({
    method: 'GET',
    path: '/topics/{topic}/history',
    access: 'consume',
    summary: "Read a topic's events backwards, from its end or from a cursor",
    query: z.object(paging),
    handle: async ({ params, query }, { runtime, types }) =>
      upcastPage(types, await readTopicHistory(runtime, await readTopic(runtime, params.topic), query)),
  }),
  route({
    method: 'GET',
    path: '/topics/{topic}/history/{id+}',
    access: 'consume',
    summary: "Get one of a topic's events by its id",
    handle: async ({ params }, { runtime, types }) =>
      readableInTopic(
        types,
        await readTopicEvent(runtime, await readTopic(runtime, params.topic), checkedId(params.id, 'id')),
      ),
  }),
  ...subscriptionRoutes,
  route({
    method: 'POST',
    path: '/reply-queues',
    access: 'publish',
    summary: 'Make a temporary queue for replies',
    body: z.optional(
      z.strictObject({ seconds: z.optional(z.number().check(z.minimum(1), z.maximum(86_400))) }),
    ),
    responses: { 201: 'Its name, and when it ends' },
    async handle({ body: { seconds = 300 } = {} }, { runtime }) {
      const { name, expiresAt = 0 } = await openReplyQueue(runtime, seconds);
      return Response.json({ name, expiresAt: new Date(expiresAt).toISOString() }, { status: 201 });
    },
  }),
  route({
    method: 'GET',
    path: '/reply-queues/{name}',
    access: 'publish',
    summary: 'Read a reply queue',
    query: z.object(reading),
    handle: async ({ params, query }, { runtime, types }) =>
      upcastPage(
        types,
        await readTopicPage(runtime, await readReplyQueue(runtime, params.name), {
          ...query,
          from: startOf(query),
        }),
      ),
  }),
  route({
    method: 'DELETE',
    path: '/reply-queues/{name}',
    access: 'publish',
    summary: 'End a reply queue before its time',
    responses: { 204: 'Ended' },
    async handle({ params }, { runtime }) {
      await closeReplyQueue(runtime, params.name);
      return new Response(null, { status: 204 });
    },
  }),
];
