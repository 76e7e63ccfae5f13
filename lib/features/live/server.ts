import { checkedKey } from '../../core/contracts/index.ts';
import { isUnavailable, loggable, type SocketServer } from '../../core/ports/index.ts';
import type { Runtime } from '../../core/runtime/index.ts';
import { isAnswer } from '../../http/problem.ts';
import type { Auth, Caller } from '../../model/auth.ts';
import { BatonError } from '../../model/errors.ts';
import type { Projection } from '../../model/views/index.ts';
import { authenticate, visibleTo } from '../callers/index.ts';
import { listAudience, marksOf, rowAudience } from '../views/index.ts';
import {
  countConnection,
  forgetConnection,
  latestEnd,
  MAX_WATCHES,
  updateConnection,
} from './connections.ts';
import { type ClientFrame, parseFrame, sendFrame, socketsOf } from './frames.ts';
import type { Access, Connection, Watch, WatchId, WatchRequest } from './stored.ts';
import { markWatched } from './watched.ts';

/** The function that sends changes may have a clock this far ahead, and so have taken a token for expired. */
const SKEW_MS = 5000;

/** Answers the frames of clients. It keeps nothing in memory, because on AWS each frame can reach another process. */
export function liveServer(runtime: Runtime, auth: Auth, views: readonly Projection[]): SocketServer {
  /**
   * Runs every view's `visible` at the sign-in, so that the caller need not be stored. An erasure would not find a
   * stored one.
   */
  function accessOf(caller: Caller): Connection['access'] {
    const access: Record<string, Access | null> = {};
    for (const projection of views) {
      try {
        const visible = visibleTo(runtime.monitor, projection, caller);
        const match = visible === true ? {} : visible;
        access[projection.name] = match
          ? { marks: marksOf(match), list: listAudience(projection, match) }
          : null;
      } catch (error) {
        runtime.monitor.report('socket-failed', loggable(error));
      }
    }
    return access;
  }

  function watchFor(access: Connection['access'], { id, view, row }: WatchRequest): Watch {
    if (!views.some(({ name }) => name === view))
      throw new BatonError('not-live', 'The app has no view of that name with `live: true`');
    if (!Object.hasOwn(access, view)) throw new Error(`The \`visible\` of ${view} failed at the sign-in`);
    const { marks = [], list } = access[view] ?? {};
    return { id, view, row, audience: list && (row ?? list), marks };
  }

  function signedIn(current: Connection | undefined): Connection {
    if (!current) throw new BatonError('no-token', 'Send `auth`, and wait for `ready`', { status: 401 });
    if (current.expiresAt > runtime.clock.now()) return current;
    throw new BatonError('token-expired', 'The token has expired', { status: 401 });
  }

  async function signIn(connection: string, token: unknown): Promise<void> {
    const { caller, expiresAt } = await authenticate(runtime, auth, token);
    await countConnection(runtime, caller, connection);
    const access = accessOf(caller);
    const before = await updateConnection(runtime, connection, (current) => ({
      access,
      expiresAt,
      endsBy: current?.endsBy ?? latestEnd(runtime),
      watches: current?.watches.map((watch) => watchFor(access, watch)) ?? [],
    }));
    // Nothing was sent while the old token was expired, and a caller with other rights sees other rows.
    const hasLapsed = before && before.expiresAt <= runtime.clock.now() + SKEW_MS;
    if (before && (hasLapsed || JSON.stringify(before.access) !== JSON.stringify(access)))
      await Promise.all(
        before.watches.map(({ id }) => sendFrame(runtime, connection, { type: 'changed', id })),
      );
    await sendFrame(runtime, connection, { type: 'ready' });
  }

  async function watch(connection: string, frame: ClientFrame & { type: 'watch' }): Promise<void> {
    const { id, view } = frame;
    await updateConnection(runtime, connection, (stored) => {
      const current = signedIn(stored);
      const others = current.watches.filter((other) => other.id !== id);
      if (others.length >= MAX_WATCHES)
        throw new BatonError('too-many-watches', `A connection may have ${MAX_WATCHES} watches at once`);
      const row = frame.key === undefined ? undefined : rowAudience(view, checkedKey(frame.key, 'key'));
      return { ...current, watches: [...others, watchFor(current.access, { id, view, row })] };
    });
    await markWatched(runtime, view);
    // The client reads only now that the watch is stored, so a change is either in that read or is sent.
    await sendFrame(runtime, connection, { type: 'ready', id });
  }

  async function unwatch(connection: string, id: WatchId): Promise<void> {
    await updateConnection(runtime, connection, (stored) => {
      // Unlike a new watch, ending one needs no token that is still valid.
      const current = stored ?? signedIn(stored);
      return { ...current, watches: current.watches.filter((other) => other.id !== id) };
    });
  }

  /** A refusal of one watch has its id, and leaves the connection open. Any other error ends the connection. */
  async function refuse(connection: string, error: unknown, watchId?: WatchId): Promise<void> {
    const { code, message: detail, status } = answerTo(error);
    const id = status === 401 || status >= 500 ? undefined : watchId;
    try {
      await sendFrame(runtime, connection, { type: 'error', id, code, detail });
    } finally {
      if (id === undefined) await socketsOf(runtime).close(connection);
    }
  }

  function answerTo(error: unknown): Pick<BatonError, 'code' | 'message' | 'status'> {
    if (isAnswer(error) && error.status !== 500) return error;
    runtime.monitor.report('socket-failed', loggable(error));
    const code = isUnavailable(error) ? 'unavailable' : 'internal';
    return { code, message: 'The server failed. Connect again.', status: 500 };
  }

  return {
    admits: (origin) => origin === undefined || auth.origins.includes(origin),
    async receive(connection, text) {
      let watchId: WatchId | undefined;
      try {
        const frame = parseFrame(text);
        if (frame.type === 'watch') watchId = frame.id;
        if (frame.type === 'auth') await signIn(connection, frame.token);
        else if (frame.type === 'watch') await watch(connection, frame);
        else if (frame.type === 'unwatch') await unwatch(connection, frame.id);
        else await sendFrame(runtime, connection, { type: 'pong' });
      } catch (error) {
        await refuse(connection, error, watchId);
      }
    },
    ended: (connection) => forgetConnection(runtime, connection),
  };
}
