import * as z from 'zod/mini';
import { checkedKey, subjectDigest } from '../../core/contracts/index.ts';
import { type Job, readJob, startJob } from '../../core/jobs/index.ts';
import type { Ports } from '../../core/ports/index.ts';
import { recordOf } from '../../core/store/index.ts';
import { keyInput, paging } from '../../http/parameters.ts';
import { type Route, route } from '../../http/route.ts';
import { BatonError, notFound, unknownName } from '../../model/errors.ts';
import { subjectPage } from './export.ts';
import { personalTypes } from './messages.ts';
import { scopeOf } from './owners.ts';
import type { Erasers } from './pass.ts';
import { indexAgain } from './reindex.ts';
import { ERASURE_JOB, type ErasureParams, type ErasureRecord, RECORDS } from './stored.ts';

export function erasureRoutes(erasers: Erasers): Route[] {
  return [
    route({
      method: 'POST',
      path: '/erasures',
      access: 'operate',
      summary: "Erase one person's data everywhere, or with `dryRun` say what would go",
      body: z.strictObject({
        subject: keyInput,
        dryRun: z._default(z.boolean(), false),
        reindex: z._default(z.boolean(), false),
        remote: z.optional(z.string()),
      }),
      responses: { 202: 'The job', 409: 'No type declares `personal`' },
      async handle({ body, actor }, context) {
        if (personalTypes(context.app).size === 0) {
          const message = 'No event or command declares `personal`, so nothing says whose data is where';
          throw new BatonError('nothing-personal', message, { status: 409 });
        }
        const { remote } = body;
        const owners = context.plan.remotes?.map(({ app }) => app) ?? [];
        if (remote !== undefined && !owners.includes(remote))
          throw unknownName('invalid-name', 'remote', remote, owners);
        const params: ErasureParams = {
          digest: subjectDigest(checkedKey(body.subject, 'body.subject')),
          dryRun: body.dryRun,
          from: remote === undefined ? undefined : scopeOf(context.app, remote, context.runtime.clock.now()),
        };
        if (body.reindex) await indexAgain(context);
        return Response.json(await startJob(context.runtime, ERASURE_JOB, params, actor), { status: 202 });
      },
    }),
    route({
      method: 'GET',
      path: '/erasures',
      access: 'operate',
      summary: 'List the records of erasures',
      query: z.object(paging),
      async handle({ query: { cursor, limit } }, { runtime }) {
        const { items, more } = await runtime.store.query(RECORDS, { from: cursor, limit });
        const records = await Promise.all(items.map((item) => recordOf<ErasureRecord>(runtime, item)));
        return { erasures: records.map(({ value }) => value), cursor: more ? `${items.at(-1)?.sk}.` : null };
      },
    }),
    route({
      method: 'GET',
      path: '/erasures/{id}',
      access: 'operate',
      summary: 'Get the job of an erasure or a dry run, with what it has found',
      handle: ({ params: { id } }, { runtime }) => erasureJobOf(runtime, id),
    }),
    route({
      method: 'GET',
      path: '/erasures/{id}/data',
      access: 'operate',
      summary: "Read the subject's data, a page at a time, once a dry run has succeeded",
      query: z.object({ cursor: paging.cursor }),
      responses: {
        200: 'The data, and the cursor of the next page',
        409: 'The job has not found it all yet',
      },
      async handle({ params: { id }, query: { cursor } }, context) {
        const { status, params } = await erasureJobOf(context.runtime, id);
        if (status !== 'succeeded')
          throw new BatonError('not-indexed', `The job must have succeeded, and its status is ${status}`, {
            status: 409,
          });
        return subjectPage(context, erasers, { id, digest: params.digest, from: params.from, cursor });
      },
    }),
  ];
}

async function erasureJobOf(ports: Ports, id: string): Promise<Job<ErasureParams>> {
  const job = id.length <= 200 ? await readJob(ports, id) : undefined;
  if (job?.kind === ERASURE_JOB) return job as Job<ErasureParams>;
  throw notFound('unknown-job', 'There is no job of an erasure with this id');
}
