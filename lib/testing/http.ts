import { messageOf } from '../core/ports/error-text.ts';
import { BatonError } from '../model/errors.ts';

/** A response of the app's HTTP API. */
export interface HttpAnswer<Body = unknown> {
  readonly status: number;
  readonly headers: Headers;
  /** The body, which is parsed if it is JSON. */
  readonly body: Body;
  /** In a test app, what was thrown if the status is 500 and the body does not tell the cause. */
  readonly error?: unknown;
}

/** The headers of a request, by name. */
export type HeaderFields = Readonly<Record<string, string>>;

/**
 * Calls to the app's HTTP API. A body that is a string or bytes is sent as it is, and any other as JSON. An error
 * status is returned, not thrown.
 */
export interface Http {
  /** Sends a request with any method to the app's HTTP API. An error status is returned, not thrown. */
  call<Body>(method: string, path: string, body?: unknown, headers?: HeaderFields): Promise<HttpAnswer<Body>>;
  /** Sends a GET request. */
  get<Body>(path: string): Promise<HttpAnswer<Body>>;
  /** Sends a POST request. A body that is a string or bytes is sent as it is, and any other as JSON. */
  post<Body>(path: string, body?: unknown, headers?: HeaderFields): Promise<HttpAnswer<Body>>;
  /** Sends a PUT request. */
  put<Body>(path: string, body?: unknown): Promise<HttpAnswer<Body>>;
}

export function httpTo(
  answer: (request: Request, onHiddenError: (error: unknown) => void) => Response | Promise<Response>,
  base = 'http://127.0.0.1',
): Http {
  const call: Http['call'] = async (method, path, content, fields) => {
    const raw = typeof content === 'string' || content instanceof Uint8Array;
    const body = raw ? (content as BodyInit) : JSON.stringify(content);
    const hidden: { error?: unknown } = {};
    const response = await answer(new Request(base + path, { method, headers: fields, body }), (error) => {
      hidden.error = error;
    });
    const { status, headers } = response;
    const text = await response.text();
    const isJson = headers.get('content-type')?.includes('json');
    return { status, headers, body: isJson ? JSON.parse(text) : text || undefined, ...hidden };
  };
  return httpWith(call);
}

export function httpWith(call: Http['call']): Http {
  return {
    call,
    get: (path) => call('GET', path),
    post: (path, body, headers) => call('POST', path, body, headers),
    put: (path, body) => call('PUT', path, body),
  };
}

/** The body of a response. An error status is thrown. */
export async function bodyOf<Body>(answer: Promise<HttpAnswer>): Promise<Body> {
  const { status, body, error } = await answer;
  if (status < 400) return body as Body;
  const { code, detail } = body as { code: string; detail: string };
  const message = error === undefined ? detail : `The request failed: ${messageOf(error)}`;
  throw new BatonError(code, message, { status, cause: error });
}

/** The items that all the pages of a list have in `field`. */
export async function everyPage<Item>(http: Http, path: string, field: string): Promise<Item[]> {
  const items: Item[] = [];
  for (let cursor: string | null = ''; cursor !== null; ) {
    const next: string = cursor && `${path.includes('?') ? '&' : '?'}cursor=${encodeURIComponent(cursor)}`;
    const page = await bodyOf<Record<string, Item[]> & { cursor: string | null }>(http.get(path + next));
    items.push(...(page[field] ?? []));
    cursor = page.cursor;
  }
  return items;
}

/** The value of a row of the view at `path`. A missing row gives undefined, and a missing view is thrown. */
export async function rowAt<Value>(http: Http, path: string, key: string): Promise<Value | undefined> {
  const answer = http.get(`${path}/${encodeURIComponent(key)}`);
  if ((await answer).status !== 404) return (await bodyOf<{ value: Value }>(answer)).value;
  // Both give a 404. Listing the view tells them apart, by failing for a missing view.
  await bodyOf(http.get(`${path}?limit=1`));
  return undefined;
}
