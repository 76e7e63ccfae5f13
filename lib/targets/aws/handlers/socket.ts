import type { APIGatewayProxyWebsocketEventV2 } from 'aws-lambda';
import { socketServerOf } from '../../../compose/socket.ts';
import { required } from '../../../core/ports/required.ts';
import { defineApp } from '../../../model/app.ts';
import { namingFromEnvironment } from '../naming.ts';
import { awsRuntime } from '../runtime.ts';
import { type Handler, lambda, type Setup } from './lambda.ts';

/** Only the event of a new connection has headers. Their names are as the client wrote them. */
type SocketEvent = APIGatewayProxyWebsocketEventV2 & { readonly headers?: Readonly<Record<string, string>> };

/** Serves the routes of the WebSocket API, except `ping`, which the gateway answers. */
export function create({
  adapters,
  wiring,
  modules,
}: Pick<Setup, 'adapters' | 'wiring' | 'modules'>): Handler<SocketEvent, { statusCode: number }> {
  const runtime = awsRuntime(namingFromEnvironment(), adapters, wiring);
  const server = required(socketServerOf({ app: defineApp(modules), runtime }), 'a live view');

  return lambda(async ({ requestContext: { eventType, connectionId }, headers = {}, body = '' }) => {
    if (eventType === 'CONNECT') {
      const [, origin] = Object.entries(headers).find(([name]) => name.toLowerCase() === 'origin') ?? [];
      return { statusCode: server.admits(origin) ? 200 : 403 };
    }
    await (eventType === 'MESSAGE' ? server.receive(connectionId, body) : server.ended(connectionId));
    return { statusCode: 200 };
  });
}
