import { BatonError } from '../../model/errors.ts';
import { type Session, secondsUntilRenewal } from './session.ts';

/** The part of a `WebSocket` that the client uses. */
export interface LiveSocket {
  send(text: string): void;
  close(): void;
  addEventListener(type: 'open' | 'close' | 'error', listener: () => void): void;
  addEventListener(type: 'message', listener: (event: { readonly data: unknown }) => void): void;
}

export interface ServerFrame {
  readonly type: 'ready' | 'changed' | 'pong' | 'error';
  readonly id?: string;
  readonly code?: string;
  readonly detail?: string;
}

export type SendFrame = (frame: object) => void;

export interface ConnectionListener {
  /** The server has accepted a token, which may be the first or a later one. */
  signedIn(send: SendFrame): void;
  /** The server has said something about one watch. */
  heard(id: string, frame: ServerFrame): void;
}

const PING_SECONDS = 60;
const ANSWER_SECONDS = 15;

const cut = (reason: string): BatonError =>
  new BatonError('unreachable', `The live connection ${reason}`, { status: 503 });

/** Keeps one socket signed in until it fails or the signal aborts. Resolves to the reason why it ended. */
export function holdConnection(
  socket: LiveSocket,
  session: Session,
  listener: ConnectionListener,
  signal: AbortSignal,
): Promise<unknown> {
  return new Promise((resolve) => {
    const timers: Partial<Record<'answer' | 'ping' | 'renewal', ReturnType<typeof setTimeout>>> = {};
    let hasEnded = false;
    let token = '';

    function after(name: keyof typeof timers, seconds: number, action: () => void): void {
      clearTimeout(timers[name]);
      if (!hasEnded) timers[name] = setTimeout(action, seconds * 1000);
    }

    function end(reason?: unknown): void {
      if (hasEnded) return;
      hasEnded = true;
      for (const timer of Object.values(timers)) clearTimeout(timer);
      signal.removeEventListener('abort', end);
      socket.close();
      resolve(reason);
    }

    const send: SendFrame = (frame) => {
      if (!hasEnded) socket.send(JSON.stringify(frame));
    };

    // A connection that a network has dropped can look open for many minutes, so silence ends it.
    function expectAnswer(): void {
      after('answer', ANSWER_SECONDS, () => end(cut('does not answer')));
    }

    function signIn(next: string): void {
      token = next;
      expectAnswer();
      send({ type: 'auth', token });
      after('renewal', secondsUntilRenewal(token), () => session.renew(token).then(signIn).catch(end));
    }

    // The token function is asked too, so that an idle page notices a sign-out.
    async function ping(): Promise<void> {
      expectAnswer();
      await session.token();
      send({ type: 'ping' });
    }

    function receive(frame: ServerFrame): void {
      clearTimeout(timers.answer);
      after('ping', PING_SECONDS, () => ping().catch(end));
      if (frame.id !== undefined) listener.heard(frame.id, frame);
      else if (frame.type === 'ready') listener.signedIn(send);
      else if (frame.type !== 'pong') end(cut(`was refused: ${frame.detail ?? JSON.stringify(frame)}`));
    }

    expectAnswer();
    signal.addEventListener('abort', end);
    socket.addEventListener('open', () => session.token().then(signIn).catch(end));
    socket.addEventListener('close', () => end(cut('was closed')));
    socket.addEventListener('error', () => end(cut('failed')));
    socket.addEventListener('message', ({ data }) => {
      try {
        if (!hasEnded) receive(JSON.parse(String(data)));
      } catch (error) {
        end(error);
      }
    });
  });
}
