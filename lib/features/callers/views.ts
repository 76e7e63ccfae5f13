import * as z from 'zod/mini';
import { parse } from '../../core/contracts/index.ts';
import type { Route } from '../../http/route.ts';
import { verdictOf } from '../../http/rules.ts';
import { BatonError, notFound } from '../../model/errors.ts';
import type { ViewPage, ViewSearch } from '../../model/views/index.ts';
import { ask, listParameters, searchIn, viewReader } from '../views/index.ts';
import { queryNamed, viewNamed } from './declared.ts';
import { freshness, freshnessFor, namingNoLog } from './includes.ts';
import { assertAllowed, callerRoute } from './route.ts';
import { canSee, type Match, matches, visibleTo } from './visibility.ts';

const notReady = { 503: 'The view is being filled or rebuilt, or does not yet include the command' };

const NO_ROWS: ViewPage = { items: [], cursor: null };

export const viewRoutes: readonly Route[] = [
  callerRoute({
    method: 'GET',
    path: '/me/views/{name}',
    summary: 'List the rows of a view that the caller may see. It takes the filters of `/views/{name}`',
    query: z.object({ ...listParameters, ...freshness }),
    responses: { 200: 'A page of rows', ...notReady },
    handle: ({ params, query, url, caller }, context) =>
      namingNoLog(async () => {
        const view = viewNamed(context.app, params.name);
        const visible = visibleTo(context.runtime.monitor, view, caller);
        const search = visible && narrowed(searchIn(query, url), visible);
        if (!search) return NO_ROWS;
        const fresh = await freshnessFor(context, caller, query, [view]);
        const page = await viewReader(context.runtime, view, fresh).find(search as ViewSearch<unknown>);
        // An index also takes the list ["ada"] for the text "ada", so each row is checked as a single read would check it.
        return { ...page, items: page.items.filter(({ value }) => matches(visible, value)) };
      }),
  }),
  callerRoute({
    method: 'GET',
    path: '/me/views/{name}/{key+}',
    summary: 'Read a row that the caller may see',
    query: z.object(freshness),
    responses: { 200: 'The row', 404: 'There is no such row, or the caller may not see it', ...notReady },
    handle: ({ params: { name, key }, query, caller }, context) =>
      namingNoLog(async () => {
        const view = viewNamed(context.app, name);
        const fresh = await freshnessFor(context, caller, query, [view]);
        const value = await viewReader(context.runtime, view, fresh).get(key);
        if (canSee(context.runtime.monitor, view, caller, value)) return { key, value };
        throw notFound('not-found', `The view ${name} has no row ${JSON.stringify(key)}`);
      }),
  }),
  callerRoute({
    method: 'POST',
    path: '/me/queries/{name}',
    summary: 'Ask a query as the signed-in caller',
    query: z.object(freshness),
    body: z.unknown(),
    responses: { 200: 'The result', 403: 'The caller is not allowed to', ...notReady },
    handle: ({ params: { name }, query, body, caller }, context) =>
      namingNoLog(async () => {
        const asked = queryNamed(context.app, name);
        const data = body ?? {};
        const returned = asked.allow?.(caller, parse(asked.data, data, 'data'));
        assertAllowed(verdictOf(context.runtime.monitor, `query ${name}`, 'allow', returned), name);
        const fresh = await freshnessFor(context, caller, query, Object.values(asked.reads));
        return { result: await ask(context.runtime, asked, data, fresh, caller) };
      }),
  }),
];

/** The search among the caller's own rows, or undefined if its filters rule them all out. */
function narrowed(search: ViewSearch, visible: true | Match): ViewSearch | undefined {
  if (visible === true) return search;
  const filters = new Map(Object.entries(search.where ?? {}));
  for (const [field, value] of Object.entries(visible)) {
    const filter = filters.get(field) ?? value;
    if (typeof filter === 'object')
      throw new BatonError('invalid-query', `query.${field}: is fixed for you, so it takes no range`);
    if (filter !== value) return undefined;
  }
  return { ...search, where: { ...search.where, ...visible } };
}
