import * as z from 'zod/mini';
import { checkedKey, jsonSchemaOf } from '../../core/contracts/index.ts';
import { limits } from '../../core/ports/index.ts';
import { checkedId } from '../../core/publish/index.ts';
import { streamsIn } from '../../core/runtime/index.ts';
import { checkedStream } from '../../features/messages/index.ts';
import { wholeNumber } from '../../http/parameters.ts';
import { type ApiContext, type Route, route } from '../../http/route.ts';
import { declaredOfKind } from '../../model/app.ts';
import { notFound } from '../../model/errors.ts';
import type { AppRoute } from '../../model/route.ts';
import { traceFlow } from './flow.ts';
import { countAttention, measureLag } from './lag.ts';
import { findMatches } from './matches.ts';
import { otherAppsOf, remoteLags, withRemoteLags } from './other-apps.ts';
import { positionIn } from './position.ts';
import { findFlows, recentFlows } from './search.ts';
import type { AppMap, AppNeeds, LagReport, MessageInfo } from './types.ts';

export const insightRoutes: readonly Route[] = [
  route({
    method: 'GET',
    path: '/app',
    access: 'operate',
    summary: "The app's map: its parts, and its events and commands with their schemas",
    handle: (_, context) => ({ ...mapOf(context), needs: needsOf(context) }),
  }),
  route({
    method: 'GET',
    path: '/attention',
    access: 'operate',
    summary: 'Count what waits for a person: open incidents and open tasks, up to a limit',
    handle: (_, { runtime }) => countAttention(runtime),
  }),
  route({
    method: 'GET',
    path: '/lag',
    access: 'operate',
    summary:
      "Each subscriber's open incidents, the depth of its queue, and what waits in the newest and the held logs",
    async handle(_, context): Promise<LagReport> {
      const [report, remotes] = await Promise.all([measureLag(context.runtime), remoteLags(context)]);
      return withRemoteLags(report, remotes);
    },
  }),
  route({
    method: 'GET',
    path: '/flows',
    access: 'operate',
    summary:
      'Find the flows of a key, a stream/key, an id, a type or a value in recent data, or list recent ones',
    query: z.object({
      find: z.optional(z.string()),
      cursor: z.optional(z.string().check(z.regex(/^[0-9a-f]{30}$/, 'is not one that a search gave'))),
    }),
    handle: ({ query: { find, cursor } }, { runtime }) =>
      find ? findFlows(runtime, searchText(find), cursor) : recentFlows(runtime),
  }),
  route({
    method: 'GET',
    path: '/matches',
    access: 'operate',
    summary: "Find the views' rows and the workflows' runs that have a key",
    query: z.object({ find: z.optional(z.string()) }),
    handle: ({ query: { find } }, context) => findMatches(context, find ? searchText(find) : ''),
  }),
  route({
    method: 'GET',
    path: '/positions/{stream}/{key+}',
    access: 'operate',
    summary: 'Where a log ends, and where in it the event with an id is',
    query: z.object({ event: z.optional(z.string()), near: z.optional(wholeNumber(0, 1e11)) }),
    handle({ params, query: { event, near } }, { runtime }) {
      const log = { stream: checkedStream(params.stream), key: checkedKey(params.key, 'key') };
      return positionIn(runtime, log, event && checkedId(event, 'event'), near);
    },
  }),
  route({
    method: 'GET',
    path: '/flows/{id+}',
    access: 'operate',
    summary: 'The tree of causes and effects that an event or a command is part of',
    async handle({ params }, context) {
      const flow = await traceFlow(context, searchText(params.id, 'id'));
      if (flow) return flow;
      throw notFound('unknown-flow', 'id: no event or command has it');
    },
  }),
];

/** Checks a search text. A `stream/key` may be longer than a key, so the stream does not count towards the limit. */
function searchText(text: string, path = 'find'): string {
  const [, stream = ''] = /^([\w.-]{1,100}\/)./s.exec(text) ?? [];
  checkedId(Buffer.byteLength(text) > limits.keyBytes ? text.slice(stream.length) : text, path);
  return text;
}

export function mapOf({ app, plan: { wiring, nodes } }: Pick<ApiContext, 'app' | 'plan'>): AppMap {
  const messages = app.messages.map(({ type: message, file }): MessageInfo => {
    const { kind, type, domain, description, version, open, shared, keyOf, schema } = message;
    const { stream } = wiring.events[type] ?? wiring.commands[type] ?? {};
    const needsKey = stream !== undefined && !keyOf;
    const traits = { version, open, shared, stream, needsKey };
    return { kind, type, domain, file, description, ...traits, schema: jsonSchemaOf(schema) };
  });
  const routes = declaredOfKind<AppRoute>(app, 'route').map(({ id, definition }) => {
    const { method, path, description, verify, allow } = definition;
    return { id, method, path, description, signed: verify !== undefined, forCallers: allow !== undefined };
  });
  const apps = otherAppsOf(app);
  return {
    domains: wiring.domains,
    streams: streamsIn(wiring),
    nodes,
    messages,
    routes,
    ...(apps.length > 0 && { apps }),
  };
}

function needsOf({ plan: { wiring, functions, httpFunctions } }: ApiContext): AppNeeds {
  const used = [...functions, ...httpFunctions].flatMap(({ grants }) => grants.secrets ?? []);
  // A secret's declaration may hold a value for local runs, which is left out.
  const secrets = new Map(used.map(({ kind, name, store }) => [`${store} ${name}`, { kind, name, store }]));
  return { fanOut: wiring.fanOut, functions: functions.map(({ id }) => id), secrets: [...secrets.values()] };
}
