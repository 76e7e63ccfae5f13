import * as z from 'zod/mini';
import { checkedKey } from '../../core/contracts/index.ts';
import { readJob } from '../../core/jobs/index.ts';
import { streamsOf } from '../../core/planning/index.ts';
import { waitSeconds } from '../../http/parameters.ts';
import { type ApiContext, type Route, route } from '../../http/route.ts';
import { type Declared, declaredOfKind } from '../../model/app.ts';
import { BatonError, notFound, notOpen, unknownName } from '../../model/errors.ts';
import type { Projection, Query, ViewSearch } from '../../model/views/index.ts';
import { startRebuild } from './deploy.ts';
import { generationsToRead, readGenerations, subscriberOfView } from './generations.ts';
import { listParameters, searchIn } from './planning/parameters.ts';
import { type AnyProjection, projectionsOf } from './planning/plan.ts';
import { ask } from './reading/queries.ts';
import { type Freshness, viewReader } from './reading/read.ts';

/** `includes` names a log. The answer waits until the view has all that this log holds now. */
const freshness = {
  includes: z.optional(z.string().check(z.regex(/^[\w.-]+\/./s, 'must name a log, as stream/key'))),
  wait: waitSeconds(10),
};

const notReady = { 503: 'The view is being filled or rebuilt, or does not yet include the log' };

export const viewRoutes: readonly Route[] = [
  route({
    method: 'GET',
    path: '/views',
    access: 'consume',
    summary: 'List the views, with their generations and the progress of rebuilds',
    handle: async (_, context) => ({
      views: await Promise.all(projectionsOf(context.app).map((declared) => describe(context, declared))),
    }),
  }),
  route({
    method: 'GET',
    path: '/views/{name}',
    access: 'consume',
    readsViewsOnly: true,
    summary: "List a view's rows. Filter on indexed fields: `field=`, `field.gt=`, `.gte`, `.lt`, `.lte`",
    query: z.object({ ...listParameters, ...freshness }),
    responses: { 200: 'A page of rows', ...notReady },
    handle({ params, query, url }, context) {
      const view = storedView(context, params.name);
      const reader = viewReader(context.runtime, view, freshnessIn(query, [view]));
      return reader.find(searchIn(query, url) as ViewSearch<unknown>);
    },
  }),
  route({
    method: 'GET',
    path: '/views/{name}/{key+}',
    access: 'consume',
    readsViewsOnly: true,
    summary: "Read one of a view's rows",
    query: z.object(freshness),
    responses: { 200: 'The row', 404: 'There is no such row', ...notReady },
    async handle({ params: { name, key }, query }, context) {
      const view = storedView(context, name);
      const value = await viewReader(context.runtime, view, freshnessIn(query, [view])).get(key);
      if (value !== undefined) return { key, value };
      throw notFound('not-found', `The view ${name} has no row ${JSON.stringify(key)}`);
    },
  }),
  route({
    method: 'POST',
    path: '/rebuilds/{view}',
    access: 'operate',
    summary: 'Build a view anew beside the live one, and then switch to it',
    responses: { 202: 'The job' },
    handle: async ({ params, actor }, context) =>
      Response.json(await startRebuild(context.runtime, viewNamed(context, params.view), actor), {
        status: 202,
      }),
  }),
  route({
    method: 'POST',
    path: '/queries/{name}',
    access: 'consume',
    readsViewsOnly: true,
    summary: 'Ask a query',
    query: z.object(freshness),
    body: z.unknown(),
    responses: { 200: 'The result', ...notReady },
    async handle({ params: { name }, query, body }, { runtime, app }) {
      const queries = declaredOfKind<Query>(app, 'query');
      const found = queries.find(({ definition }) => definition.name === name);
      if (!found) {
        const open = queries.flatMap(({ definition }) => (definition.open ? definition.name : []));
        throw unknownName('unknown-query', 'open query', name, open);
      }
      if (!found.definition.open) throw notOpen(name);
      const fresh = freshnessIn(query, Object.values(found.definition.reads));
      return { result: await ask(runtime, found.definition, body ?? {}, fresh) };
    },
  }),
];

function viewNamed({ app }: ApiContext, name: string): Declared<AnyProjection> {
  const found = projectionsOf(app).find(({ definition }) => definition.name === name);
  if (found) return found;
  const known = projectionsOf(app).map(({ definition }) => definition.name);
  throw unknownName('unknown-view', 'view', name, known);
}

function storedView(context: ApiContext, name: string): Projection {
  const { definition } = viewNamed(context, name);
  if (definition.kind === 'projection') return definition;
  throw notFound('external-view', `The view ${name} is kept in a database of its own`);
}

function freshnessIn(
  { includes, wait }: { includes?: string; wait: number },
  views: readonly Projection[],
): Freshness | undefined {
  if (includes === undefined) return undefined;
  const [stream = '', ...key] = includes.split('/');
  const followed = streamsOf(views.flatMap(({ on }) => on));
  if (!followed.includes(stream))
    throw new BatonError('invalid-query', `query.includes: must name a log of ${followed.join(' or ')}`);
  return { log: { stream, key: checkedKey(key.join('/'), 'query.includes') }, seconds: wait };
}

async function describe({ runtime }: ApiContext, declared: Declared<AnyProjection>): Promise<object> {
  const { id, domain, file, definition } = declared;
  const generations = await readGenerations(runtime, id);
  const stored = definition.kind === 'projection' ? definition : undefined;
  const subscriber = subscriberOfView(runtime, definition.name);
  const job = generations[0]?.job;
  return {
    name: definition.name,
    subscriber: id,
    domain,
    file,
    description: definition.description,
    kind: stored ? (stored.key ? 'cross-key' : 'per-key') : 'external',
    on: definition.on.map(({ type }) => type),
    indexes: stored?.indexes ?? [],
    ready:
      generations[0]?.fingerprint === subscriber.fingerprint &&
      generationsToRead(generations, subscriber) !== undefined,
    generations: generations.map(({ id, status }) => ({ generation: Number(id), status })),
    rebuild: (job && (await readJob(runtime, job))) ?? null,
  };
}
