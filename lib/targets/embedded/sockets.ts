import { randomUUID } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';
import { WebSocket, WebSocketServer } from 'ws';
import { loggable } from '../../core/ports/error-text.ts';
import type { Ports } from '../../core/ports/ports.ts';
import { SOCKET_LIFETIME_MS, type SocketServer, type Sockets } from '../../core/ports/sockets.ts';

/** As on API Gateway, a larger message ends the connection with code 1009. */
const MAX_MESSAGE_BYTES = 128 * 1024;

/** A client that leaves this much unread is cut off. It reads everything again when it connects. */
const MAX_UNREAD_BYTES = 1024 * 1024;

/** What an HTTP server hands its WebSocket handshakes to. */
export interface SocketEndpoint {
  accept(request: IncomingMessage, stream: Duplex, head: Buffer): void;
  closeAll(): Promise<void>;
}

/** The connections of this process. */
export interface LocalSockets extends Sockets {
  endpointFor(server: SocketServer): SocketEndpoint;
}

export function localSockets(
  { clock, monitor }: Pick<Ports, 'clock' | 'monitor'>,
  track: (work: Promise<void>) => void,
): LocalSockets {
  const handshakes = new WebSocketServer({ noServer: true, maxPayload: MAX_MESSAGE_BYTES });
  const open = new Map<string, WebSocket>();

  function serve(server: SocketServer, socket: WebSocket): void {
    const id = randomUUID();
    open.set(id, socket);
    const cancelEnd = clock.after(SOCKET_LIFETIME_MS, () => socket.close(1001));
    let last = Promise.resolve();
    let waiting = 0;

    // Frames are handled in order. The socket is not read meanwhile, so a flood waits in its sender's buffers.
    function inTurn(work: () => Promise<void>): void {
      waiting++;
      socket.pause();
      last = last
        .then(work)
        .catch((error) => monitor.report('socket-failed', loggable(error)))
        .then(() => void (--waiting === 0 && socket.resume()));
      track(last);
    }

    socket.on('message', (data) =>
      inTurn(async () => {
        if (socket.readyState === WebSocket.OPEN) await server.receive(id, data.toString());
      }),
    );
    // The library closes a connection that breaks the protocol, and tells the client why.
    socket.on('error', () => undefined);
    socket.on('close', () => {
      cancelEnd();
      open.delete(id);
      inTurn(() => server.ended(id));
    });
  }

  return {
    endpointFor: (server) => ({
      accept: (request, stream, head) =>
        handshakes.handleUpgrade(request, stream, head, (socket) => serve(server, socket)),
      async closeAll() {
        await Promise.all(
          [...open.values()].map(
            (socket) => new Promise((closed) => socket.once('close', closed).terminate()),
          ),
        );
      },
    }),
    async send(connection, text) {
      const socket = open.get(connection);
      if (socket && socket.bufferedAmount > MAX_UNREAD_BYTES) socket.terminate();
      if (socket?.readyState !== WebSocket.OPEN) return false;
      socket.send(text);
      return true;
    },
    close: async (connection) => open.get(connection)?.close(1000),
  };
}
