import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { userInfo } from 'node:os';
import { finished } from 'node:stream/promises';
import { getRequestListener, type HttpBindings } from '@hono/node-server';
import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response';
import type { Api } from '../../http/api.ts';
import { isForCallers } from '../../http/callers.ts';
import { JsonResponse } from '../../http/json-response.ts';
import { problemResponse } from '../../http/problem.ts';
import { BatonError } from '../../model/errors.ts';
import type { SocketEndpoint } from './sockets.ts';
import { acceptSockets } from './upgrade.ts';

export interface LocalServer {
  readonly url: string;
  close(): Promise<void>;
}

/** Serves on 127.0.0.1 alone. Port 0 takes any free one. The pages of `origins` may call the routes under `/me`. */
export async function serveLocally(
  api: Api,
  port: number,
  origins: readonly string[] = [],
  socket?: SocketEndpoint,
): Promise<LocalServer> {
  const actor = `local:${userInfo().username}`;
  async function answer(request: Request, { incoming, outgoing }: HttpBindings): Promise<Response> {
    const response = refuseForeign(request, origins) ?? (await api(readable(request, incoming), { actor }));
    if (!(response instanceof JsonResponse)) return response;
    outgoing.statusCode = response.status;
    outgoing.setHeaders(response.headers).end(response.content);
    return RESPONSE_ALREADY_SENT;
  }
  const server = createServer(
    // Left to itself, the listener replaces the global `Response`, which `instanceof` then fails to recognise.
    getRequestListener((request, bindings) => answer(request, bindings as HttpBindings), {
      overrideGlobalObjects: false,
    }),
  );
  if (socket) acceptSockets(server, socket, (request) => refuseForeign(request, origins));
  // The rest of a refused body must be drained, or the connection's next request is lost.
  server.on('request', (request, response) =>
    response.once('finish', () => request.removeAllListeners('data').resume()),
  );
  // Longer than clients keep a connection, so that none is closed just as it is used again.
  server.keepAliveTimeout = 65_000;
  await once(server.listen({ port, host: '127.0.0.1', backlog: 4096 }), 'listening').catch((cause) => {
    if (cause.code !== 'EADDRINUSE') throw cause;
    throw new BatonError('port-in-use', `Port ${port} is in use. Choose another with --port.`, { cause });
  });
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async close() {
      server.close().closeAllConnections();
      await Promise.all([once(server, 'close'), socket?.closeAll()]);
    },
  };
}

/**
 * A body of known length is read straight from Node's request, which is much quicker than through a web stream. Reading
 * one of unknown length copies the request, and the listener's imitation cannot be copied, so that takes a real `Request`.
 */
function readable(request: Request, incoming: IncomingMessage): Request {
  if (['GET', 'HEAD', 'TRACE'].includes(request.method)) return request;
  if (request.headers.has('content-length'))
    return Object.defineProperty(request, 'arrayBuffer', { value: () => bodyOf(incoming) });
  const { url, method, headers, body, signal } = request;
  return new Request(url, { method, headers, body, signal, duplex: 'half' } as RequestInit);
}

async function bodyOf(incoming: IncomingMessage): Promise<ArrayBuffer> {
  const chunks: Buffer[] = [];
  await finished(incoming.on('data', (chunk) => chunks.push(chunk)));
  return new Uint8Array(Buffer.concat(chunks)).buffer;
}

/** This server asks for no credentials, so it refuses other sites' pages, whether they call directly or by DNS rebinding. */
function refuseForeign({ headers, url }: Request, origins: readonly string[]): Response | undefined {
  const host = headers.get('host') ?? '';
  const origin = headers.get('origin');
  const refuse = (code: string, detail: string): Response =>
    problemResponse(new BatonError(code, detail, { status: 403 }));
  const [, port] = /^(?:127\.0\.0\.1|localhost)(:\d+|)$/i.exec(host) ?? [];
  if (port === undefined) return refuse('foreign-host', 'Host: only 127.0.0.1 and localhost are served');
  // An image or a script on another site's page asks without an origin, and a route may store something on a GET.
  const isEmbedded =
    headers.get('sec-fetch-mode') === 'no-cors' && /-site$/.test(headers.get('sec-fetch-site') ?? '');
  if (isEmbedded) return refuse('foreign-origin', "Another site's page may not embed this server's answers");
  const own = origin === null || origin === `http://127.0.0.1${port}` || origin === `http://localhost${port}`;
  if (own || (origins.includes(origin) && isForCallers(new URL(url).pathname))) return undefined;
  const detail =
    'Origin: only pages of this server may call it. Those of the `origins` in auth may call /me.';
  return refuse('foreign-origin', detail);
}
