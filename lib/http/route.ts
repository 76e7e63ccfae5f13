import type { Deployment } from '../core/runtime/runtime.ts';
import type { Caller as SignedIn } from '../model/auth.ts';
import type { MessageType } from '../model/messages.ts';
import type { RouteMethod } from '../model/route.ts';
import type { OutputOf, Schema } from '../model/schema.ts';

/**
 * Who may call a route. Each kind of access has its own IAM grant and JWT scope, but `signed` routes check a signature
 * themselves, and `caller` routes need a token of the app's `auth`.
 */
export type Access = 'publish' | 'consume' | 'operate' | 'signed' | 'caller';

/** What routes work with. */
export interface ApiContext extends Deployment {
  /** The app's events and commands, by type. */
  readonly types: ReadonlyMap<string, MessageType>;
}

/** What the target knows of a request's caller. */
export interface Caller {
  /** An IAM principal, a token's subject or the local user. It is recorded with what an operator does. */
  readonly actor: string;
  /** The request came through a gateway that can turn one key in a path into another. */
  readonly pathMayBeAltered?: boolean;
  /** Gets the error behind a 500 whose response does not tell its cause. */
  onHiddenError?(error: unknown): void;
}

type ParamsOf<Path extends string> = Path extends `${string}{${infer Name}}${infer Rest}`
  ? Record<Name extends `${infer Greedy}+` ? Greedy : Name, string> & ParamsOf<Rest>
  : unknown;

export interface RouteRequest<Params = unknown, Query = unknown, Body = unknown> extends Caller {
  /** Who is signed in. Only a route whose access is `caller` has it. */
  readonly caller?: SignedIn;
  readonly params: Params;
  readonly query: Query;
  readonly body: Body;
  readonly headers: Headers;
  readonly url: URL;
  /** Aborted when the caller hangs up, where the target can tell. */
  readonly signal: AbortSignal;
}

export interface RouteSpec<
  Path extends string = string,
  Query extends Schema = Schema,
  Body extends Schema | 'raw' = Schema | 'raw',
> {
  readonly method: RouteMethod;
  /** `{name}` is one part. `{name+}` takes the rest, slashes too: API Gateway decodes those before it routes. */
  readonly path: Path;
  /** Every parameter may be any text. Default: only a `{name+}` may. */
  readonly paramsAreKeys?: boolean;
  readonly access: Access;
  /** The route only reads views, so on AWS the function without a write grant serves it. */
  readonly readsViewsOnly?: boolean;
  /** The id of the plan's HTTP function that serves it on AWS. Default: the API's own functions. */
  readonly servedBy?: string;
  readonly summary: string;
  readonly query?: Query;
  /** The handler reads the URL's query itself. Default: a route that is not for GET takes only what `query` declares. */
  readonly takesAnyQuery?: boolean;
  /** The schema of the JSON body, or `raw` for the bytes. An empty JSON body is `undefined`. */
  readonly body?: Body;
  /** For the OpenAPI document: what each status means. Default: `{ 200: 'OK' }`. */
  readonly responses?: Readonly<Record<number, string>>;
  /** Returns a `Response`, or a value to send as JSON with status 200. */
  handle(
    request: RouteRequest<ParamsOf<Path>, OutputOf<Query>, Body extends Schema ? OutputOf<Body> : Uint8Array>,
    context: ApiContext,
  ): unknown;
}

export interface Route extends Omit<RouteSpec, 'handle'> {
  handle(request: RouteRequest, context: ApiContext): unknown;
}

export function route<Path extends string, Query extends Schema, Body extends Schema | 'raw'>(
  spec: RouteSpec<Path, Query, Body>,
): Route {
  return spec as Route;
}
