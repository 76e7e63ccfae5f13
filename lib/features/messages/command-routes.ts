import * as z from 'zod/mini';
import type { Reply } from '../../core/delivery/index.ts';
import { limits } from '../../core/ports/index.ts';
import {
  addressCommand,
  awaitReply,
  handlerOfRequest,
  replyToQueued,
  sendCommand,
  wasRequested,
} from '../../core/publish/index.ts';
import { JsonResponse } from '../../http/json-response.ts';
import { waitSeconds, wholeNumber } from '../../http/parameters.ts';
import { problemResponse } from '../../http/problem.ts';
import { type Route, route } from '../../http/route.ts';
import { BatonError, notOpen, unknownName } from '../../model/errors.ts';
import { decideOrSend } from '../aggregates/index.ts';
import { replyToQueue } from '../topics/index.ts';

export const replyStatuses = {
  200: 'The reply',
  202: 'Stored, and not answered yet',
  409: 'A business rule refused it',
};

export const commandRoutes: readonly Route[] = [
  route({
    method: 'POST',
    path: '/commands/{name}',
    access: 'publish',
    summary: 'Send a command, and wait for its reply',
    query: z.object({
      wait: waitSeconds(limits.waitSeconds),
      key: z.optional(z.string()),
      expectedVersion: z.optional(wholeNumber(0)),
      replyTo: z.optional(z.string()),
    }),
    body: z.unknown(),
    responses: replyStatuses,
    async handle(
      { params, query: { wait, replyTo: queue, ...options }, body, headers },
      { runtime, app, types },
    ) {
      const type = types.get(params.name);
      if (type?.kind !== 'command') {
        const open = [...types.values()].flatMap((one) =>
          one.kind === 'command' && one.open ? one.type : [],
        );
        throw unknownName('unknown-command', 'open command', params.name, open);
      }
      if (!type.open) throw notOpen(type.type);
      const idempotencyKey = headers.get('idempotency-key') ?? undefined;
      const send = addressCommand(runtime, type, { ...options, data: body, idempotencyKey });
      if (wait > 0 && queue === undefined) {
        const decided = await decideOrSend({ runtime, app }, type, send);
        return replyResponse(send.id, decided ?? (await replyToQueued(runtime, send, wait)));
      }
      const replyTo = queue === undefined ? undefined : await replyToQueue(runtime, queue, send);
      await sendCommand(runtime, type, { ...send, replyTo });
      return replyResponse(send.id, await replyToQueued(runtime, send, wait));
    },
  }),
  route({
    method: 'GET',
    path: '/replies/{correlationId}',
    access: 'publish',
    summary: "Get a command's reply",
    query: z.object({ wait: waitSeconds(limits.waitSeconds) }),
    responses: replyStatuses,
    async handle({ params: { correlationId }, query }, { runtime }) {
      const handler = correlationId.length < 200 ? handlerOfRequest(runtime, correlationId) : undefined;
      if (!handler || !(await wasRequested(runtime, handler, correlationId))) {
        throw new BatonError('unknown-request', 'correlationId: no command was sent with it', {
          status: 404,
        });
      }
      return replyResponse(correlationId, await awaitReply(runtime, handler, correlationId, query.wait));
    },
  }),
];

/** `members` are added to the body. */
export function replyResponse(
  correlationId: string,
  reply: Reply | undefined,
  members: object = {},
): Response {
  if (!reply) return new JsonResponse({ correlationId, ...members }, 202);
  if ('result' in reply) return new JsonResponse({ correlationId, result: reply.result, ...members });
  return problemResponse(
    { status: 409, code: reply.refusal.code, message: reply.refusal.detail },
    { correlationId, ...members },
  );
}
