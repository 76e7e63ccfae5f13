import * as z from 'zod/mini';
import { parse } from '../../core/contracts/index.ts';
import type { Delivery } from '../../core/delivery/index.ts';
import { heldBehind, readIncident, resolveIncident, startBulkJob } from '../../core/incidents/index.ts';
import { fillPage, jsonBytes } from '../../core/store/index.ts';
import { assertEditable } from '../../features/workflows/index.ts';
import { paging } from '../../http/parameters.ts';
import { type Route, route } from '../../http/route.ts';
import { describeIncident, upcastIfPossible } from './describe.ts';
import { listCauses, listIncidents } from './list.ts';
import { NAMED_INCIDENTS, previewCause } from './preview.ts';

const name = z.string().check(z.minLength(1), z.maxLength(200));
const cause = z.string().check(z.regex(/^[0-9a-f]{16}$/, 'is not the id of a cause'));
const reason = z.optional(z.string().check(z.maxLength(2000)));
const ids = z.optional(z.array(z.string().check(z.maxLength(400))).check(z.maxLength(NAMED_INCIDENTS)));

const decisions = {
  retry: { verb: 'Retry', body: z.optional(z.strictObject({ data: z.optional(z.unknown()), reason })) },
  discard: { verb: 'Discard', body: z.optional(z.strictObject({ reason })) },
};

const decisionRoutes = (['retry', 'discard'] as const).flatMap((action) => [
  route({
    method: 'POST',
    path: `/incidents/{id}/${action}`,
    access: 'operate',
    summary: `${decisions[action].verb} an incident's event, and let its key go on`,
    body: decisions[action].body,
    responses: { 200: 'Resolved', 409: 'It was resolved already' },
    async handle({ params: { id }, body, actor }, context) {
      if (action === 'retry' && (Object(body).data ?? null) !== null)
        assertEditable((await readIncident(context.runtime, id)).value);
      const resolution = await resolveIncident(context, id, { ...body, action, by: actor });
      return { id, status: 'resolved', resolution };
    },
  }),
  route({
    method: 'POST',
    path: `/incident-causes/{cause}/${action}`,
    access: 'operate',
    summary: `${decisions[action].verb} the named incidents of one cause, or all that are open`,
    body: z.optional(z.strictObject({ ids, reason })),
    responses: { 202: 'The job that does it' },
    async handle({ params, body, actor }, { runtime }) {
      const decision = { action, reason: body?.reason, cause: parse(cause, params.cause, 'cause') };
      const job = await startBulkJob(runtime, decision, actor, body?.ids);
      return Response.json(job, { status: 202 });
    },
  }),
]);

export const incidentRoutes: readonly Route[] = [
  route({
    method: 'GET',
    path: '/incidents',
    access: 'operate',
    summary: 'List incidents: open ones oldest first, resolved ones newest first',
    query: z.object({
      status: z._default(z.enum(['open', 'resolved']), 'open'),
      subscriber: z.optional(name),
      cause: z.optional(cause),
      ...paging,
    }),
    handle: ({ query }, context) => listIncidents(context, query),
  }),
  route({
    method: 'GET',
    path: '/incidents/{id}',
    access: 'operate',
    summary: 'Get an incident',
    handle: async ({ params }, context) =>
      describeIncident(context, (await readIncident(context.runtime, params.id)).value),
  }),
  route({
    method: 'GET',
    path: '/incidents/{id}/held',
    access: 'operate',
    summary: 'Get the first events that wait behind an incident',
    query: z.object({ limit: paging.limit }),
    async handle({ params, query }, context) {
      const { value: incident } = await readIncident(context.runtime, params.id);
      async function* held(): AsyncGenerator<Delivery> {
        for await (const { deliveries } of heldBehind(context.runtime, incident)) yield* deliveries;
      }
      const { items, next } = await fillPage(held(), query.limit, ({ envelope }) => jsonBytes(envelope));
      return {
        events: items.map(({ envelope }) => upcastIfPossible(context, envelope)),
        more: next !== undefined,
      };
    },
  }),
  route({
    method: 'GET',
    path: '/incident-causes',
    access: 'operate',
    summary: 'Group the open incidents by cause',
    handle: async (_, { runtime }) => ({ causes: await listCauses(runtime) }),
  }),
  route({
    method: 'GET',
    path: '/incident-causes/{cause}',
    access: 'operate',
    summary: "Get the ids of a cause's open incidents, with examples of their values",
    handle: ({ params }, context) => previewCause(context, parse(cause, params.cause, 'cause')),
  }),
  ...decisionRoutes,
];
