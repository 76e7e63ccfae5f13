import { type IncomingMessage, type Server, STATUS_CODES } from 'node:http';
import type { Duplex } from 'node:stream';
import { LOCAL_SOCKET_PATH } from '../../core/ports/sockets.ts';
import type { SocketEndpoint } from './sockets.ts';

/** Gives the answer with which a request is refused for its host or its origin, if it is. */
type Guard = (request: Request) => Response | undefined;

/** Hands a server's WebSocket handshakes to the endpoint. Browsers apply no CORS to them, so `guard` must. */
export function acceptSockets(server: Server, endpoint: SocketEndpoint, guard: Guard): void {
  server.on('upgrade', (request: IncomingMessage, stream: Duplex, head: Buffer) => {
    if (request.url?.split('?')[0] !== LOCAL_SOCKET_PATH) return serveAsHttp(server, request, stream, head);
    const { host = '', origin } = request.headers;
    const headers = { host, ...(origin !== undefined && { origin }) };
    const refusal = guard(new Request(`http://127.0.0.1${LOCAL_SOCKET_PATH}`, { headers }));
    if (!refusal) return endpoint.accept(request, stream, head);
    stream.on('error', () => stream.destroy());
    void refusal.text().then((body) => {
      const status = `HTTP/1.1 ${refusal.status} ${STATUS_CODES[refusal.status]}`;
      const type = `content-type: ${refusal.headers.get('content-type')}`;
      stream.end([status, type, 'connection: close', '', body].join('\r\n'), () => stream.destroy());
    });
  });
}

/**
 * Node sends every request with an `Upgrade` header here, and Java's HTTP client offers HTTP/2 with one by default.
 * Such a request goes back to the server without that header.
 */
function serveAsHttp(server: Server, request: IncomingMessage, stream: Duplex, head: Buffer): void {
  const { upgrade: _, ...kept } = request.headersDistinct;
  const lines = Object.entries(kept).flatMap(([name, values = []]) =>
    values.map((value) => `${name}: ${value}`),
  );
  const start = `${request.method} ${request.url} HTTP/${request.httpVersion}`;
  stream.unshift(Buffer.concat([Buffer.from([start, ...lines, '', ''].join('\r\n'), 'latin1'), head]));
  server.emit('connection', stream);
}
