import * as z from 'zod/mini';
import { checkedKey } from '../../core/contracts/index.ts';
import { startJob } from '../../core/jobs/index.ts';
import { keyInput, lowerBound } from '../../http/parameters.ts';
import { type ApiContext, type Route, route } from '../../http/route.ts';
import { BatonError, unknownName } from '../../model/errors.ts';
import type { Processor } from '../../model/processor.ts';
import type { ReplayParams } from './stored.ts';

export const replayRoutes: readonly Route[] = [
  route({
    method: 'POST',
    path: '/replays',
    access: 'operate',
    summary: 'Run one processor again over its events since a time. It calls the outside and emits again.',
    body: z.strictObject({
      subscriber: z.string(),
      since: lowerBound,
      key: z.optional(keyInput),
      dryRun: z._default(z.boolean(), false),
    }),
    responses: { 202: 'The job' },
    async handle({ body, actor }, context) {
      assertReplayable(context, body.subscriber);
      const key = body.key === undefined ? undefined : checkedKey(body.key, 'body.key');
      const params: ReplayParams = { ...body, key };
      return Response.json(await startJob(context.runtime, 'replay', params, actor), { status: 202 });
    },
  }),
];

function assertReplayable({ app }: ApiContext, subscriber: string): void {
  const definition = app.declared.find(({ id }) => id === subscriber)?.definition;
  if (!definition) {
    const known = app.declared.flatMap((one) => (one.definition.kind === 'processor' ? one.id : []));
    throw unknownName('unknown-subscriber', 'processor', subscriber, known);
  }
  if (definition.kind === 'processor' && (definition as Processor).on[0]?.kind === 'event') return;
  const hint = definition.kind.endsWith('projection') ? ' A view is rebuilt instead.' : '';
  throw new BatonError(
    'not-replayable',
    `body.subscriber: ${subscriber} is not a processor of events.${hint}`,
  );
}
