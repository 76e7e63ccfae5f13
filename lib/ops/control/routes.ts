import * as z from 'zod/mini';
import { assertSubscriber, pause, resetMarks, resume, startReconcile } from '../../core/delivery/index.ts';
import { JOB_INDEX, type Job, readJob } from '../../core/jobs/index.ts';
import type { Registration } from '../../core/runtime/index.ts';
import { listRecords, partitions, recordsIn } from '../../core/store/index.ts';
import { paging } from '../../http/parameters.ts';
import { type Route, route } from '../../http/route.ts';
import { notFound } from '../../model/errors.ts';

export const operationRoutes: readonly Route[] = [
  route({
    method: 'GET',
    path: '/health',
    access: 'consume',
    summary: 'Answers once the app is ready',
    responses: { 200: 'OK', 503: 'The store cannot write' },
    async handle(_, { checkHealth }) {
      await checkHealth?.();
      return { status: 'ok' };
    },
  }),
  route({
    method: 'GET',
    path: '/app/identity',
    access: 'operate',
    summary: 'Say which app and stage this is, and who the caller is',
    handle: ({ actor }, { app, runtime }) => ({
      app: app.name ?? null,
      stage: runtime.settings.stage ?? null,
      actor,
    }),
  }),
  route({
    method: 'POST',
    path: '/reconcile',
    access: 'operate',
    summary: 'Compare logs with progress, and wake whatever lags',
    body: z.optional(
      z.strictObject({ subscriber: z.optional(z.string()), everything: z.optional(z.boolean()) }),
    ),
    responses: { 202: 'The job that does it' },
    async handle({ body: { everything, ...scope } = {}, actor }, { runtime }) {
      if (scope.subscriber !== undefined) assertSubscriber(runtime, scope.subscriber);
      if (everything) await resetMarks(runtime, scope.subscriber);
      return Response.json(await startReconcile(runtime, scope, actor), { status: 202 });
    },
  }),
  route({
    method: 'GET',
    path: '/jobs',
    access: 'operate',
    summary: 'List jobs, the newest first',
    query: z.object(paging),
    async handle({ query }, { runtime }) {
      const { records, cursor } = await listRecords<Job>(runtime, JOB_INDEX, { ...query, reverse: true });
      return { jobs: records.map(({ value }) => value), cursor };
    },
  }),
  route({
    method: 'GET',
    path: '/jobs/{id}',
    access: 'operate',
    summary: "Get a job's progress",
    async handle({ params: { id } }, { runtime }) {
      const job = id.length <= 200 && (await readJob(runtime, id));
      if (!job) throw notFound('unknown-job', 'There is no job with this id');
      return job;
    },
  }),
  route({
    method: 'GET',
    path: '/subscribers',
    access: 'operate',
    summary: "List the app's subscribers",
    async handle(_, { runtime }) {
      const registered = await recordsIn<Registration>(runtime, partitions.registry);
      const paused = new Set(registered.filter(({ value }) => value.paused).map(({ key }) => key.sk));
      return {
        subscribers: Object.values(runtime.wiring.subscribers).map(({ id, domain, on }) => ({
          id,
          domain,
          on,
          paused: paused.has(id),
        })),
      };
    },
  }),
  route({
    method: 'POST',
    path: '/subscribers/{id}/pause',
    access: 'operate',
    summary: 'Pause a subscriber. Its events wait in their logs.',
    async handle({ params: { id } }, { runtime }) {
      await pause(runtime, id);
      return { id, paused: true };
    },
  }),
  route({
    method: 'POST',
    path: '/subscribers/{id}/resume',
    access: 'operate',
    summary: 'Resume a subscriber',
    responses: { 202: 'The job that wakes what has waited' },
    handle: async ({ params, actor }, { runtime }) =>
      Response.json(await resume(runtime, params.id, actor), { status: 202 }),
  }),
];
