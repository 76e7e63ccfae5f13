import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { type WebSocket, WebSocketServer } from 'ws';
import { arn } from './actions.ts';
import type { Cloud } from './cloud.ts';
import type { Json } from './gateway.ts';
import type { Create } from './stacks.ts';

const SOCKET_API_ID = 'socket0id';

/**
 * API Gateway's WebSocket API, on loopback. As on AWS, a connection's frames are invoked side by side. It has no idle
 * timeout, no lifetime and no throttle, and of a mock integration it only sends the response template.
 */
export function createSocketApi(cloud: Cloud) {
  const state = { stage: '', selector: '' };
  /** The target of each route, which is a function's ARN or the id of a mock integration. */
  const routes = new Map<string, string>();
  const twoWay = new Set<string>();
  const mockAnswers = new Map<string, string>();
  const permissions = new Set<Json>();
  const connections = new Map<string, WebSocket>();
  const invocations: string[] = [];
  const handshakes = new WebSocketServer({ noServer: true, maxPayload: 128 * 1024 });

  async function invoke(routeKey: string, eventType: string, connectionId: string, rest = {}): Promise<Json> {
    const target = routes.get(routeKey) as string;
    const source = arn('execute-api', `${SOCKET_API_ID}/*${routeKey}`);
    if (
      ![...permissions].some(({ FunctionName, SourceArn }) => FunctionName === target && SourceArn === source)
    )
      cloud.faults.push(`API Gateway may not invoke ${target} for ${routeKey}`);
    invocations.push(routeKey);
    return cloud.invoke(target, { requestContext: { routeKey, eventType, connectionId }, ...rest });
  }

  function routeOf(body: string): string {
    try {
      const selected = JSON.parse(body)[state.selector];
      return routes.has(selected) ? selected : '$default';
    } catch {
      return '$default';
    }
  }

  function serve(id: string, socket: WebSocket): void {
    connections.set(id, socket);
    socket.on('error', () => undefined);
    socket.on('message', (data) => {
      const routeKey = routeOf(`${data}`);
      const answer = mockAnswers.get(routes.get(routeKey) as string);
      if (answer === undefined) cloud.track(invoke(routeKey, 'MESSAGE', id, { body: `${data}` }));
      else if (twoWay.has(routeKey)) socket.send(answer);
    });
    socket.on('close', () => connections.delete(id) && cloud.track(invoke('$disconnect', 'DISCONNECT', id)));
  }

  const server = createServer(async (request, response) => {
    const [body, path] = [await text(request), decodeURIComponent(request.url ?? '')];
    const [, stage, id = ''] = /^\/([^/]+)\/@connections\/(.+)$/.exec(path) ?? [];
    const [, caller = ''] = /Credential=([^/]+)/.exec(request.headers.authorization ?? '') ?? [];
    const refuse = (status: number, type: string) =>
      response.writeHead(status, { 'x-amzn-errortype': type }).end('{}');
    cloud.calls.push(`${caller} execute-api:${request.method}`);
    const resource = arn('execute-api', `${SOCKET_API_ID}/${stage}/${request.method}/@connections/${id}`);
    const needed = [{ action: 'execute-api:ManageConnections', resource }];
    if (stage !== state.stage || !(await cloud.permits(cloud.roleOf(caller), needed, caller)))
      return refuse(403, 'ForbiddenException');
    const socket = connections.get(id);
    if (!socket || socket.readyState !== socket.OPEN) return refuse(410, 'GoneException');
    if (request.method === 'POST') socket.send(body);
    else socket.close(1000);
    return response.writeHead(request.method === 'POST' ? 200 : 204).end();
  });
  server.keepAliveTimeout = 600_000;
  server.on('upgrade', async (request, stream, head) => {
    const id = randomBytes(11).toString('base64url').concat('=');
    const { origin } = request.headers;
    const headers = origin === undefined ? {} : { Origin: origin };
    const result =
      request.url === `/${state.stage}` && (await invoke('$connect', 'CONNECT', id, { headers }));
    if (result?.statusCode === 200)
      handshakes.handleUpgrade(request, stream, head, (socket) => serve(id, socket));
    else stream.end(`HTTP/1.1 ${result?.statusCode ?? 403} Refused\r\nconnection: close\r\n\r\n`);
  });

  const creators: Record<string, Create> = {
    async 'AWS::ApiGatewayV2::Api'({ RouteSelectionExpression }) {
      state.selector = RouteSelectionExpression.replace('$request.body.', '');
      if (!server.listening) await once(server.listen(0, '127.0.0.1'), 'listening');
      return { Ref: SOCKET_API_ID, ApiEndpoint: `ws://127.0.0.1:${(server.address() as AddressInfo).port}` };
    },
    'AWS::ApiGatewayV2::Stage'({ StageName }) {
      state.stage = StageName;
      return {};
    },
    'AWS::ApiGatewayV2::Integration': ({ IntegrationUri }, { id }) => ({
      Ref: IntegrationUri?.replace(/^.*\/functions\/|\/invocations$/g, '') ?? id,
    }),
    'AWS::ApiGatewayV2::IntegrationResponse'({ IntegrationId, ResponseTemplates }) {
      mockAnswers.set(IntegrationId, ResponseTemplates.$default);
      return { undo: () => mockAnswers.delete(IntegrationId) };
    },
    'AWS::ApiGatewayV2::Route'({ RouteKey, Target }) {
      routes.set(RouteKey, Target.replace('integrations/', ''));
      return { Ref: RouteKey, undo: () => routes.delete(RouteKey) };
    },
    'AWS::ApiGatewayV2::RouteResponse'({ RouteId }) {
      twoWay.add(RouteId);
      return { undo: () => twoWay.delete(RouteId) };
    },
    'AWS::Lambda::Permission'(permission) {
      permissions.add(permission);
      return { undo: () => permissions.delete(permission) };
    },
  };

  return {
    /** The route of each invocation so far. */
    invocations,
    /** Makes the resources that belong to a WebSocket API, and leaves the rest to `others`. */
    creatorsBefore(others: Record<string, Create>): Record<string, Create> {
      const isOwn = ({ ProtocolType, ApiId, SourceArn }: Json): boolean =>
        ProtocolType === 'WEBSOCKET' || `${ApiId ?? SourceArn}`.includes(SOCKET_API_ID);
      const joined = Object.entries(creators).map(([type, create]): [string, Create] => [
        type,
        (properties, context) => (isOwn(properties) ? create : (others[type] as Create))(properties, context),
      ]);
      return { ...others, ...Object.fromEntries(joined) };
    },
    close(): void {
      const open = [...connections.values()];
      connections.clear();
      for (const socket of open) socket.terminate();
      server.close().closeAllConnections();
    },
  };
}
