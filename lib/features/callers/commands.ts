import * as z from 'zod/mini';
import { declaredData, declaredFields, parse } from '../../core/contracts/index.ts';
import { DISCARDED, type Reply } from '../../core/delivery/index.ts';
import { contentOf, inboxLog, type OutboxMessage, readHead } from '../../core/log/index.ts';
import { limits, type Monitor } from '../../core/ports/index.ts';
import {
  addressCommand,
  awaitReply,
  handlerOfRequest,
  replyToQueued,
  sendCommand,
} from '../../core/publish/index.ts';
import { waitSeconds } from '../../http/parameters.ts';
import type { ApiContext, Route } from '../../http/route.ts';
import { verdictOf } from '../../http/rules.ts';
import type { Caller } from '../../model/auth.ts';
import { BatonError, notFound } from '../../model/errors.ts';
import type { AnyCommand, MessageType } from '../../model/messages.ts';
import { replyResponse, replyStatuses } from '../messages/index.ts';
import { commandNamed, commandsForCallers } from './declared.ts';
import { assertAllowed, callerRoute } from './route.ts';

const wait = waitSeconds(limits.waitSeconds);

export const commandRoutes: readonly Route[] = [
  callerRoute({
    method: 'POST',
    path: '/me/commands/{name}',
    summary: 'Send a command as the signed-in caller, and wait for its reply',
    // `expectedVersion` is refused, because its conflict would tell of another's log before any rule has run.
    query: z.strictObject({ wait, key: z.optional(z.string()) }),
    body: z.unknown(),
    responses: { ...replyStatuses, 403: 'The caller is not allowed to' },
    async handle({ params, query: { wait: seconds, key }, body, headers, caller }, { runtime, app }) {
      const type = commandNamed(app, params.name);
      const data = allowedData(runtime.monitor, type, caller, body);
      if (key !== undefined && !type.keyOf) {
        const message = `key: a caller cannot choose it, since \`allow\` sees only the data. Declare a \`key\` on ${type.type}.`;
        throw new BatonError('invalid-key', message);
      }
      const idempotencyKey = headers.get('idempotency-key') ?? undefined;
      const send = addressCommand(runtime, type, { data, key, idempotencyKey, caller });
      await sendCommand(runtime, type, send);
      return answer(type, send.id, await replyToQueued(runtime, send, seconds));
    },
  }),
  callerRoute({
    method: 'GET',
    path: '/me/replies/{correlationId}',
    summary: "Get the reply to one of the caller's own commands",
    query: z.object({ wait }),
    responses: replyStatuses,
    async handle({ params: { correlationId }, query, caller }, context) {
      const command = await ownCommand(context, caller, correlationId);
      if (!command) throw notFound('unknown-request', 'correlationId: you sent no command with it');
      const reply = await awaitReply(context.runtime, command.to, correlationId, query.wait);
      return answer(commandNamed(context.app, command.type), correlationId, reply);
    },
  }),
];

/** The data to store for a caller's command. It throws a 403 unless the command's `allow` accepts that data. */
export function allowedData(monitor: Monitor, type: AnyCommand, caller: Caller, body: unknown): unknown {
  const data = declaredData(type.schema, body, 'data');
  const returned = type.allow?.(caller, parse(type.schema, structuredClone(data), 'data'));
  assertAllowed(verdictOf(monitor, `command ${type.type}`, 'allow', returned), type.type);
  return data;
}

/** The stored command with this correlation id, if this caller sent it. */
export async function ownCommand(
  { runtime, app }: ApiContext,
  caller: Caller,
  correlationId: string,
): Promise<OutboxMessage | undefined> {
  const [, name] = /^([\w.-]{1,100})_[^_]{1,64}$/.exec(correlationId) ?? [];
  const handler =
    commandsForCallers(app).some(({ type }) => type === name) && handlerOfRequest(runtime, correlationId);
  const commit = handler && (await readHead(runtime, inboxLog(handler, correlationId)));
  const command = commit ? (await contentOf(runtime, commit)).sends[0] : undefined;
  return command?.caller?.id === caller.id ? command : undefined;
}

function answer(type: AnyCommand, correlationId: string, reply: Reply | undefined): Response {
  return replyResponse(correlationId, replyForCaller(reply, type), { includes: correlationId });
}

/**
 * What a caller may see of a reply. A handler may reply with its whole state, so the result keeps only the fields that
 * its schema declares. The reason for a discard is left out, because an operator wrote it for other operators.
 */
export function replyForCaller(reply: Reply | undefined, type: MessageType | undefined): Reply | undefined {
  if (!reply) return undefined;
  const schema = type?.kind === 'command' ? type.result : undefined;
  if ('result' in reply) return schema ? { result: declaredFields(schema, reply.result) } : reply;
  if (reply.refusal.code !== DISCARDED) return reply;
  return { refusal: { code: DISCARDED, detail: 'The command was discarded' } };
}
