import { routesOf } from '../../compose/routes.ts';
import { getOrCreate } from '../../core/ports/get-or-create.ts';
import { Unavailable } from '../../core/ports/unavailable.ts';
import { awaitReply } from '../../core/publish/commands.ts';
import type { Runtime } from '../../core/runtime/runtime.ts';
import { authenticate } from '../../features/callers/index.ts';
import { type Api, createApi } from '../../http/api.ts';
import type { Authenticate } from '../../http/callers.ts';
import type { Route } from '../../http/route.ts';
import type { App } from '../../model/app.ts';
import type { Caller } from '../../model/auth.ts';
import { BatonError, isBatonError } from '../../model/errors.ts';
import { type Driver, driver, noReply } from '../driver.ts';
import { type Duration, millisecondsOf } from '../duration.ts';
import { httpTo } from '../http.ts';
import type { Instance, PlannedApp, ProcessPool } from './process-pool.ts';
import type { World } from './world.ts';

/** API Gateway gives up after this long, and the function is stopped. */
const REQUEST_MS = 29_000;
const MAX_TRIES = 100;
const REPLY_SECONDS = 5;

/** Calls the app with retries. A request that gets no response, a 429 or a 503 is sent again with the same ids. */
export interface Client extends Driver {
  advance(duration: Duration): Promise<void>;
  /** The ids of the events that the app has acknowledged as stored. */
  readonly acknowledged: readonly string[];
}

export function client(world: World, { app, plan }: PlannedApp, processes: ProcessPool): Client {
  const { scheduler, random } = world;
  const routes = routesOf({ app });
  const apis = new WeakMap<Runtime, Api>();
  const acknowledged: string[] = [];
  let ids = 0;
  const newId = (): string => `sim-${++ids}`;

  // Signatures are checked on another thread, in real time, so with real tokens a seed would not repeat.
  const callers = new Map<unknown, Caller>();
  async function tokenFor(caller: Caller): Promise<string> {
    const token = `sim-token-${callers.size}`;
    callers.set(token, structuredClone(caller));
    return token;
  }
  const identify: Authenticate = async (runtime, auth, token) => {
    const caller = callers.get(token);
    return caller ? { caller } : authenticate(runtime, auth, token);
  };

  const later = (ms: number, resume: () => void): (() => void) =>
    scheduler.after(ms, () => {
      scheduler.resumed(() => true);
      resume();
    });
  const sleep = (ms: number): Promise<void> => new Promise((resolve) => later(ms, resolve));

  function once<T>(work: (runtime: Runtime, app: App) => Promise<T>, fn: string): Promise<T> {
    return new Promise<T>((resolve, reject) => {
      let cancel: (() => void) | undefined;
      const timed = ({ process, runtime, app: observed }: Instance): Promise<T> => {
        cancel = later(REQUEST_MS, () => {
          process.crash('is stopped: its time is up');
          reject(new Unavailable('Simulated: the request got no answer'));
        });
        return work(runtime, observed);
      };
      // The time runs until the invocation ends, since a process can still die while it sends its wake-ups.
      processes
        .invoke(fn, timed)
        .finally(() => cancel?.())
        .then(resolve, reject);
    });
  }

  async function request<T>(work: (runtime: Runtime, app: App) => Promise<T>, fn = 'api'): Promise<T> {
    for (let tries = 1; ; tries++) {
      try {
        return await once(work, fn);
      } catch (error) {
        if (!isBatonError(error) || !isRetryable(error.status) || tries === MAX_TRIES) throw error;
        await sleep(random.int(10, 1000));
      }
    }
  }

  const http = httpTo(async (original) => {
    const { url, method } = original;
    const headers = new Headers(original.headers);
    if (['POST', 'PUT', 'PATCH', 'DELETE'].includes(method) && !headers.has('idempotency-key'))
      headers.set('idempotency-key', newId());
    const body = original.body && (await original.arrayBuffer());
    return request(
      async (runtime, observed) => {
        const api = getOrCreate(apis, runtime, () =>
          createApi({ runtime, app: observed, plan }, routes, identify),
        );
        const response = await api(new Request(url, { method, headers, body }), { actor: 'simulation' });
        const { status } = response;
        if (isRetryable(status)) throw new BatonError('try-again', await response.text(), { status });
        return response;
      },
      functionOf(routes, original),
    );
  });

  const calls = driver({
    app,
    http,
    request,
    newId,
    tokenFor,
    async replyTo(send) {
      const read = (seconds: number) => request((runtime) => awaitReply(runtime, send.to, send.id, seconds));
      const reply = (await read(REPLY_SECONDS)) ?? (await scheduler.untilIdle().then(() => read(0)));
      if (reply) return reply;
      throw await request((runtime) => noReply(runtime, send));
    },
  });

  return {
    ...calls,
    acknowledged,
    advance: (duration) => sleep(millisecondsOf(duration)),
    async publish(event, data, options) {
      const receipt = await calls.publish(event, data, options);
      acknowledged.push(receipt.id);
      return receipt;
    },
  };
}

/** The plan's HTTP function that would get a request on AWS, so that its grants are checked. */
function functionOf(routes: readonly Route[], { method, url }: Request): string | undefined {
  const { pathname } = new URL(url);
  const matches = (path: string): boolean => {
    const pattern = path
      .replaceAll('.', '\\.')
      .replace(/\{\w+(\+?)\}/g, (_, greedy) => (greedy ? '.+' : '[^/]+'));
    return new RegExp(`^${pattern}$`).test(pathname);
  };
  return routes.find((route) => route.servedBy && route.method === method && matches(route.path))?.servedBy;
}

function isRetryable(status: number): boolean {
  return status === 429 || status === 503;
}
