import { BatonError } from '../../model/errors.ts';
import { pause } from '../transport.ts';
import { backOffSeconds } from './back-off.ts';
import { type ConnectionListener, holdConnection, type LiveSocket, type SendFrame } from './connection.ts';
import { isFinal, type Session } from './session.ts';

/** What a watch is told by the socket. */
export interface NoticeListener {
  /** Changes are announced from now on. Earlier ones may have been missed. */
  ready(): void;
  changed(): void;
  interrupted(cause: unknown): void;
  /** Nothing more will be announced. */
  fail(error: BatonError): void;
}

export interface Subject {
  readonly view: string;
  readonly key?: string;
}

/** Starts to listen for changes, and returns the function that stops it. */
export type Listen = (subject: Subject, listener: NoticeListener) => () => void;

/** A connection that lasted this long resets the back-off. One that is dropped at once does not. */
const STABLE_MS = 10_000;

/** All of a client's watches share one socket, which is open only while there are any. */
export function notices(session: Session, open: (url: string) => LiveSocket): Listen {
  const watches = new Map<string, { subject: Subject; listener: NoticeListener }>();
  let lastId = 0;
  let running: AbortController | undefined;
  let send: SendFrame | undefined;

  const connectionListener: ConnectionListener = {
    signedIn(sendFrame) {
      // After a renewal the server still has the watches, and announces what they missed.
      if (send) return;
      send = sendFrame;
      for (const [id, { subject }] of watches) send({ type: 'watch', id, ...subject });
    },
    heard(id, { type, code = 'internal', detail = code }) {
      const listener = watches.get(id)?.listener;
      if (type === 'ready' || type === 'changed') listener?.[type]();
      else if (type === 'error') listener?.fail(new BatonError(code, detail));
    },
  };

  async function connect(signal: AbortSignal): Promise<unknown> {
    // This call also tells a token that is refused for good from one that only needs a refresh.
    const { url } = await session.once.call<{ url: string }>('GET', '/live', { signal });
    signal.throwIfAborted();
    return holdConnection(open(url), session, connectionListener, signal);
  }

  async function stayConnected(signal: AbortSignal): Promise<void> {
    for (let failures = 1; !signal.aborted; failures++) {
      const started = Date.now();
      const cause = await connect(signal).catch((error: unknown) => error);
      if (signal.aborted) return;
      if (send && Date.now() - started > STABLE_MS) failures = 1;
      send = undefined;
      for (const { listener } of [...watches.values()]) {
        if (isFinal(cause)) listener.fail(cause);
        else listener.interrupted(cause);
      }
      if (!signal.aborted) await pause(backOffSeconds(failures), signal);
    }
  }

  return (subject, listener) => {
    const id = String(++lastId);
    watches.set(id, { subject, listener });
    send?.({ type: 'watch', id, ...subject });
    if (!running) {
      running = new AbortController();
      void stayConnected(running.signal);
    }
    return () => {
      if (!watches.delete(id)) return;
      if (watches.size > 0) return send?.({ type: 'unwatch', id });
      running?.abort();
      running = undefined;
      send = undefined;
    };
  };
}
