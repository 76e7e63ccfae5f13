import * as z from 'zod/mini';
import { type Moment, stateAt, whatIf } from '../../engine/aggregates/history.ts';
import { startJob } from '../../engine/jobs/job.ts';
import { limits } from '../../engine/limits.ts';
import { readPage } from '../../engine/log/read.ts';
import { checkedKey, readable } from '../../engine/values.ts';
import { KINDS, timeIn } from '../../engine/views/indexes.ts';
import type { ReplayParams } from '../../engine/views/replay.ts';
import { throughDay } from '../../engine/views/search.ts';
import type { Aggregate } from '../../model/aggregate.ts';
import { declaredOfKind } from '../../model/app.ts';
import { BatonError } from '../../model/errors.ts';
import type { Processor } from '../../model/processor.ts';
import { type ApiContext, paging, type Route, route, wholeNumber } from '../route.ts';
import { keyInput } from './events.ts';

const timeText = z.string().check(z.refine((text) => !Number.isNaN(timeIn(text)), `must be ${KINDS.time}`));
const time = z.pipe(
  timeText,
  z.transform((text: string) => timeIn(text)),
);
const upperBound = z.pipe(
  timeText,
  z.transform((text: string) => timeIn(throughDay(text))),
);

const moment = z
  .object({ sequence: z.optional(wholeNumber(0, 1e11)), at: z.optional(upperBound) })
  .check(
    z.refine(
      ({ sequence, at }: Moment) => sequence === undefined || at === undefined,
      'give sequence or at, not both',
    ),
  );

export const historyRoutes: readonly Route[] = [
  route({
    method: 'GET',
    path: '/states/{stream}/{key+}',
    access: 'consume',
    summary: "An aggregate's state: now, after a sequence, or at a time",
    query: moment,
    handle: ({ params: { stream, key }, query }, context) =>
      stateAt(context.runtime, aggregateOf(context, stream), checkedKey(key, 'key'), query),
  }),
  route({
    method: 'POST',
    path: '/what-if/{stream}/{key+}',
    access: 'operate',
    summary: 'The state after commands that are decided and not stored',
    query: moment,
    body: z.strictObject({
      commands: z
        .array(z.strictObject({ type: z.string(), data: z.optional(z.unknown()) }))
        .check(z.maxLength(limits.eventsPerRequest)),
    }),
    handle: ({ params: { stream, key }, query, body }, context) =>
      whatIf(context.runtime, aggregateOf(context, stream), checkedKey(key, 'key'), body.commands, query),
  }),
  route({
    method: 'GET',
    path: '/decisions/{stream}/{key+}',
    access: 'operate',
    summary: "The commands that caused an aggregate's events, each with the sequence of its first event",
    query: z.object({ limit: paging.limit, cursor: z.optional(wholeNumber(0, 1e11)) }),
    async handle({ params, query }, context) {
      const log = { stream: aggregateOf(context, params.stream).stream, key: checkedKey(params.key, 'key') };
      const page = await readPage(context.runtime, log, query.cursor ?? 0, query.limit);
      const decisions: object[] = [];
      let bytes = 0;
      for (const { envelope, entry } of page.events) {
        if (!entry.command) continue;
        const { sequence, time, causationId: id, correlationId } = envelope;
        if (bytes > limits.pageBytes) return { decisions, cursor: String(sequence - 1) };
        const { type, version, data, upcastError } = readable(context.types.get(entry.command.type), {
          ...envelope,
          ...entry.command,
        });
        decisions.push({ sequence, time, correlationId, command: { id, type, version, data, upcastError } });
        bytes += Buffer.byteLength(JSON.stringify(data));
      }
      return { decisions, cursor: page.more ? String(page.events.at(-1)?.envelope.sequence) : null };
    },
  }),
  route({
    method: 'POST',
    path: '/replays',
    access: 'operate',
    summary: 'Run one processor again over its events since a time. It calls the outside and emits again.',
    body: z.strictObject({
      subscriber: z.string(),
      since: time,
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

function aggregateOf({ app }: ApiContext, stream: string): Aggregate {
  const found = declaredOfKind<Aggregate>(app, 'aggregate').find(
    ({ definition }) => definition.stream === stream,
  );
  if (found) return found.definition;
  throw new BatonError('unknown-aggregate', `Stream ${JSON.stringify(stream)} has no aggregate`, {
    status: 404,
  });
}

function assertReplayable({ app }: ApiContext, subscriber: string): void {
  const definition = app.declared.find(({ id }) => id === subscriber)?.definition;
  if (!definition) {
    const message = `body.subscriber: there is no ${JSON.stringify(subscriber.slice(0, 200))}`;
    throw new BatonError('unknown-subscriber', message, { status: 404 });
  }
  if (definition.kind === 'processor' && (definition as Processor).on[0]?.kind === 'event') return;
  const hint = definition.kind.endsWith('projection') ? ' A view is rebuilt instead.' : '';
  throw new BatonError(
    'not-replayable',
    `body.subscriber: ${subscriber} is not a processor of events.${hint}`,
  );
}
