import { BatonError, brand } from '../model/errors.ts';
import type { AuthOptions, Authorise } from './auth.ts';

/** The options of `connect` and `transport`. */
export interface TransportOptions extends AuthOptions {
  /** The address of the API, including its stage if it has one. */
  readonly url: string;
  /** How many times in all a call is tried, if it is safe to repeat. Default: 6. */
  readonly attempts?: number;
  /** How long each try may take. Default: 35, which is longer than the API's longest wait. */
  readonly timeoutSeconds?: number;
  /** The function that sends each request. Default: the global `fetch`. */
  readonly fetch?: (request: Request) => Response | Promise<Response>;
}

/** The options of `call`. */
export interface CallOptions {
  /** The query parameters. Those that are `undefined` or null are left out. Default: none. */
  readonly query?: Readonly<Record<string, string | number | boolean | null | undefined>>;
  /** The body. Bytes are sent as they are, and anything else as JSON. Default: none. */
  readonly body?: unknown;
  /** Further headers of the request. Default: none. */
  readonly headers?: Readonly<Record<string, string>>;
  /** Says that sending the request twice does no harm, so that it may be retried. Default: true, except for a POST. */
  readonly repeatable?: boolean;
  /** Cancels the call when it is aborted. Default: none. */
  readonly signal?: AbortSignal;
}

/** Untyped calls to an app's HTTP API, with authentication and retries. */
export interface Transport {
  /** Resolves to the JSON of a 2xx response. Any other response is thrown as an `ApiError`. */
  call<T = unknown>(method: string, path: string, options?: CallOptions): Promise<T>;
  /** Works like `call`, and also gives the status of the response. */
  exchange<T = unknown>(
    method: string,
    path: string,
    options?: CallOptions,
  ): Promise<{ status: number; body: T }>;
}

/**
 * The client throws this when the API's response is not a 2xx. `code`, `status` and `message` come from the response's
 * problem document.
 */
export class ApiError extends BatonError {
  /** The whole problem document, with members such as `correlationId`. */
  readonly problem: Readonly<Record<string, unknown>>;

  constructor(status: number, problem: Readonly<Record<string, unknown>>) {
    // API Gateway's own answers have only a `message`.
    const { code = `http-${status}`, message = `The API answered ${status}`, detail = message } = problem;
    super(String(code), String(detail), { status });
    this.name = 'ApiError';
    this.problem = problem;
    brand(this, 'remote');
  }
}

/**
 * A template tag that percent-encodes the values in a path.
 *
 * @example
 * ```ts
 * const route = path`/logs/order/${'2030/17'}`;
 * ```
 */
export function path(literals: TemplateStringsArray, ...values: readonly (string | number)[]): string {
  return String.raw(literals, ...values.map(encodeURIComponent));
}

/** How long the client asks the API to hold a poll open. */
export const LONG_POLL_SECONDS = 20;

const MAX_PAUSE_SECONDS = 20;

export function openTransport(
  options: Omit<TransportOptions, keyof AuthOptions>,
  authoriserFor: (base: URL) => Authorise,
): Transport {
  const { attempts = 6, timeoutSeconds = 35, fetch: send = (request) => fetch(request) } = options;
  const base = baseOf(options.url);
  const authorise = authoriserFor(base);

  async function exchange<T>(
    method: string,
    route: string,
    call: CallOptions = {},
  ): Promise<{ status: number; body: T }> {
    const { signal, repeatable = method !== 'POST' } = call;
    const url = new URL(base.href.replace(/\/$/, '') + targetOf(route, call.query));
    const body = call.body instanceof Uint8Array ? call.body : jsonOf(call.body);
    const type: Record<string, string> =
      typeof body === 'string' ? { 'content-type': 'application/json' } : {};
    for (let attempt = 1; ; attempt++) {
      signal?.throwIfAborted();
      const authorised = await authorise({ method, url, headers: { ...type, ...call.headers }, body });
      // The API compares this with the path that reaches it, since API Gateway can alter a path.
      const headers = { ...authorised, 'baton-path': url.pathname };
      const request = { method, headers, body: body as BodyInit, redirect: 'manual' as const };
      const answer = await within(timeoutSeconds, signal, async (signal) => {
        const response = await send(new Request(url, { ...request, signal }));
        return { response, text: await response.text() };
      }).catch((cause: Error) => ({ response: undefined, cause }));
      signal?.throwIfAborted();
      if (answer.response?.ok) {
        // The API has cut a wait short, and asking again at once would keep it as busy as the wait would have.
        if (answer.response.headers.has('retry-after')) await pause(0.5 + Math.random(), signal);
        return { status: answer.response.status, body: resultOf(base, answer.text) };
      }
      const error = answer.response
        ? new ApiError(answer.response.status, problemOf(answer.text))
        : unreachable(base, answer.cause);
      if (!repeatable || attempt >= attempts || (error.status < 500 && error.status !== 429)) throw error;
      const asked = Number(answer.response?.headers.get('retry-after')) || 0;
      await pause(Math.min(asked + Math.random() * 0.1 * 2 ** attempt, MAX_PAUSE_SECONDS), signal);
    }
  }

  return transportOver(exchange);
}

export function transportOver(exchange: Transport['exchange']): Transport {
  return {
    exchange,
    call: async <T>(...request: Parameters<Transport['call']>) => (await exchange<T>(...request)).body,
  };
}

/** Yields the items of all the pages of a list. Each page holds its items in `field`. */
export async function* listed<T>(
  api: Pick<Transport, 'call'>,
  route: string,
  field: string,
  { query, signal }: Pick<CallOptions, 'query' | 'signal'> = {},
): AsyncGenerator<T, void> {
  let cursor: string | null = null;
  do {
    const page: Record<string, T[]> & { cursor: string | null } = await api.call('GET', route, {
      query: { ...query, cursor },
      signal,
    });
    yield* page[field] ?? [];
    cursor = page.cursor;
  } while (cursor);
}

function baseOf(url: string): URL {
  if (/^https?:\/\/[^?#]+$/i.test(url) && URL.canParse(url)) return new URL(url);
  throw new BatonError('invalid-url', `url: ${JSON.stringify(url)} is not an http or https address`);
}

/**
 * API Gateway corrupts `%` and `?` in a path and splits it at an encoded `/`, and URLs drop a segment that is only
 * dots. Such a key is sent in the query.
 */
function targetOf(route: string, query: CallOptions['query']): string {
  if (/\/\.\.?\//.test(route)) throw new BatonError('invalid-path', `${route}: a name cannot be only dots`);
  const start = route.lastIndexOf('/') + 1;
  const end = route.slice(start);
  if (route.includes('?') || !/%25|%3F|%2F|^\.\.?$/i.test(end)) return route + queryOf(query);
  return `${route.slice(0, start)}-${queryOf({ ...query, pathEnd: decodeURIComponent(end) })}`;
}

/** `URLSearchParams` is not used, because it writes a space as `+`, which API Gateway does not sign as a space. */
function queryOf(query: CallOptions['query'] = {}): string {
  const fields = Object.entries(query).flatMap(([name, value]) =>
    value === undefined || value === null ? [] : `${encodeURIComponent(name)}=${encodeURIComponent(value)}`,
  );
  return fields.length > 0 ? `?${fields.join('&')}` : '';
}

/** Refuses what JSON would silently turn into `null` or `{}`. */
function jsonOf(body: unknown): string | undefined {
  return JSON.stringify(body, (field, value: unknown) => {
    const notFinite = typeof value === 'number' && !Number.isFinite(value);
    if (!(notFinite || typeof value === 'bigint' || value instanceof Map || value instanceof Set))
      return value;
    throw new BatonError('invalid-data', `${field || 'body'}: ${String(value)} is not a JSON value`);
  });
}

function resultOf<T>(base: URL, text: string): T {
  try {
    return text === '' ? (undefined as T) : JSON.parse(text);
  } catch (cause) {
    throw new BatonError('not-baton', `${base.href} did not answer with JSON`, { cause, status: 502 });
  }
}

function problemOf(text: string): Record<string, unknown> {
  try {
    return { ...JSON.parse(text) };
  } catch {
    return {};
  }
}

function unreachable(base: URL, error: Error): BatonError {
  const { message, code } = (error.cause ?? error) as Error & { code?: string };
  return new BatonError('unreachable', `No answer from ${base.href}: ${message || code}`, {
    cause: error,
    status: 503,
  });
}

// `AbortSignal.any` is not used, because on Node 20 it leaks memory with each call for as long as the caller's signal
// lives.
async function within<T>(
  seconds: number,
  outer: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  const abort = (): void => controller.abort(new Error(`none came within ${seconds} seconds`));
  const timer = setTimeout(abort, seconds * 1000);
  outer?.addEventListener('abort', abort);
  try {
    return await work(controller.signal);
  } finally {
    clearTimeout(timer);
    outer?.removeEventListener('abort', abort);
  }
}

/** Sleeps, and ends early when the signal aborts. */
export function pause(seconds: number, outer: AbortSignal | undefined): Promise<unknown> {
  return within(
    seconds,
    outer,
    (signal) => new Promise((resolve) => signal.addEventListener('abort', resolve)),
  );
}
