import { BatonError, isBatonError } from '../../model/errors.ts';
import type { Key } from '../../model/messages.ts';
import type { ViewSearch } from '../../model/views/reader.ts';
import { checkSearch } from '../../model/views/search-check.ts';
import { awaitReply, request, send } from '../commands.ts';
import { type CallOptions, path, type Transport } from '../transport.ts';
import type { LiveSocket } from './connection.ts';
import { notices } from './notices.ts';
import { ownWrites } from './own-writes.ts';
import { openSession, signedOut } from './session.ts';
import type { CallerClient, CallerOptions } from './types.ts';
import { startWatch, type Watch, type WatchOptions } from './watch.ts';

/**
 * Makes a typed client for the `/me` routes, which acts as one signed-in caller. `App` is an object type that holds the
 * types of the declarations that the page uses, with each view under its name. Import them with `import type`, so that
 * none of the app's code reaches the page.
 *
 * @example
 * ```ts
 * const me = connectAsCaller<{ PlaceOrder: typeof PlaceOrder; totals: typeof totals }>({
 *   url: 'http://127.0.0.1:4700',
 *   token: () => sessionStorage.getItem('token'),
 * });
 * me.watch('totals', 'A1', (total) => console.log(total?.cents));
 * await me.request('PlaceOrder', { orderId: 'A1', cents: 500 });
 * ```
 */
export function connectAsCaller<App extends object>(options: CallerOptions): CallerClient<App> {
  const watches = new Set<Watch>();
  const session = openSession(options, options.token, () => {
    writes.forget();
    for (const watch of [...watches]) watch.fail(signedOut());
  });
  const writes = ownWrites(session, () => {
    for (const watch of watches) watch.wrote();
  });
  const listen = notices(session, options.socket ?? openWebSocket);

  function get(api: Transport, view: string, key: Key, signal?: AbortSignal): Promise<never> {
    return writes.including(path`/views/${view}`, async (includes) => {
      const row = await api
        .call<{ value: unknown }>('GET', path`/views/${view}/${key}`, { query: { includes }, signal })
        .catch((error) => {
          if (!isBatonError(error, 'not-found')) throw error;
        });
      return row?.value as never;
    });
  }

  function find(api: Transport, view: string, search: object, signal?: AbortSignal): Promise<never> {
    const route = path`/views/${view}`;
    const query = parametersOf(search);
    return writes.including(route, (includes) =>
      api.call('GET', route, { query: { ...query, includes }, signal }),
    );
  }

  return {
    send: (type, data, options) => send(writes.commands, { type }, data, options),
    request: (type, data, options) => request(writes.commands, { type }, data, options),
    reply: (_type, correlationId, options) => awaitReply(writes.commands, correlationId, options),
    query(name, body, { signal } = {}) {
      const route = path`/queries/${name}`;
      return writes.including(route, async (includes) => {
        const call = { body, query: { includes }, signal, repeatable: true };
        return (await session.call<{ result: never }>('POST', route, call)).result;
      });
    },
    get: (view, key, { signal } = {}) => get(session, view, key, signal),
    find: (view, search = {}, { signal } = {}) => find(session, view, search, signal),
    watch(view: string, what: Key | object, show: (result: never) => void, options?: WatchOptions) {
      const isList = typeof what === 'object';
      const subject = isList ? { view } : { view, key: String(what) };
      const read = (signal: AbortSignal): Promise<never> =>
        isList ? find(session.once, view, what, signal) : get(session.once, view, what, signal);
      return startWatch({ ...options, subject, read, show }, listen, watches).stop;
    },
    tasks: ({ signal, ...query } = {}) => session.call('GET', '/tasks', { query, signal }),
    answer: (id, body, { signal } = {}) => session.call('POST', path`/tasks/${id}`, { body, signal }),
    call: session.call,
    signOut: session.end,
  };
}

function openWebSocket(url: string): LiveSocket {
  if (typeof WebSocket === 'function') return new WebSocket(url);
  throw new BatonError('no-websocket', 'There is no global WebSocket, so `watch` needs the option `socket`');
}

function parametersOf(search: ViewSearch): CallOptions['query'] {
  checkSearch(search);
  const { where = {}, sort, descending, limit, cursor } = search;
  const filters = Object.entries(where).flatMap(([field, condition]) => {
    if (typeof condition !== 'object') return [[field, condition]];
    return Object.entries(condition).map(([operator, bound]) => [`${field}.${operator}`, bound]);
  });
  return { ...Object.fromEntries(filters), sort: descending ? `-${sort ?? 'key'}` : sort, limit, cursor };
}
