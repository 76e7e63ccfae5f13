/** The AWS credentials with which requests are signed. */
export interface AwsCredentials {
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
  readonly sessionToken?: string;
}

/** The options for signing requests, given as `sigv4`. */
export interface SigV4Options {
  /** The Region to sign for. Default: the Region in an API Gateway address, or else `AWS_REGION`. */
  readonly region?: string;
  /** The credentials, or a function that gives them. Default: the AWS SDK's usual chain of providers. */
  readonly credentials?: AwsCredentials | (() => Promise<AwsCredentials>);
  /** The profile that this chain uses. Default: the one that the AWS SDK chooses. */
  readonly profile?: string;
}

/** The options that say how the client proves who it is. */
export interface AuthOptions {
  /**
   * Signs requests for IAM. It is ignored if there is a `token`. Default: on for an API Gateway address, and otherwise
   * off. A browser cannot sign.
   */
  readonly sigv4?: boolean | SigV4Options;
  /** A JWT, or a function that is asked for one before each request. Default: none. */
  readonly token?: string | (() => string | Promise<string>);
}

export interface OutgoingRequest {
  readonly method: string;
  readonly url: URL;
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: string | Uint8Array;
}

/** Returns the request's headers with the authentication added. */
export type Authorise = (request: OutgoingRequest) => Promise<Record<string, string>>;

const GATEWAY_HOST = /\.execute-api\.([a-z0-9-]+)\.amazonaws\.com(\.cn)?$/;

/** Signs requests for AWS. Node and browsers each have their own, so that a page holds no AWS code. */
export type Signing = (base: URL, options: SigV4Options) => Authorise;

export function authoriser(base: URL, { token, sigv4 }: AuthOptions, signing: Signing): Authorise {
  if (token !== undefined) {
    return async ({ headers }) => ({
      ...headers,
      authorization: `Bearer ${typeof token === 'string' ? token : await token()}`,
    });
  }
  const regionOfHost = GATEWAY_HOST.exec(base.hostname)?.[1];
  if (!(sigv4 ?? regionOfHost)) return async ({ headers }) => headers;
  const options = typeof sigv4 === 'object' ? sigv4 : {};
  return signing(base, { ...options, region: options.region ?? regionOfHost });
}
