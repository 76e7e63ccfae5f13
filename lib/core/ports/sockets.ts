/** The open WebSocket connections of a target, by their ids. */
export interface Sockets {
  /** Sends a text frame. Returns false if the connection has ended. */
  send(connection: string, text: string): Promise<boolean>;
  /** Does nothing if the connection has ended. */
  close(connection: string): Promise<void>;
}

/** What a target calls as its connections open, speak and end. Calls for one connection may overlap. */
export interface SocketServer {
  /** Whether a page of this origin may connect. Clients that are not browsers send no origin. */
  admits(origin: string | undefined): boolean;
  receive(connection: string, text: string): Promise<void>;
  ended(connection: string): Promise<void>;
}

/** API Gateway ends every connection after two hours, and so does the local server. */
export const SOCKET_LIFETIME_MS = 7_200_000;

/** The path of the local server's socket. */
export const LOCAL_SOCKET_PATH = '/me/live/socket';

/** The answer to a ping. On AWS the gateway gives it, so that an idle client runs no function. */
export const PONG = '{"type":"pong"}';
