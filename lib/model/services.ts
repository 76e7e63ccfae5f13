/** An IAM statement that a function gets beside those that Baton derives. */
export interface ExtraGrant {
  readonly actions: readonly string[];
  readonly resources: readonly string[];
}

export interface Secret {
  readonly kind: 'secret';
  readonly name: string;
  readonly store: 'secrets-manager' | 'ssm';
  readonly localValue?: string;
}

export interface Service<Instance = unknown> {
  readonly kind: 'service';
  readonly name: string;
  readonly uses: Uses;
  readonly grants: readonly ExtraGrant[];
  readonly environment: readonly string[];
  readonly create: (dependencies: never) => Instance | Promise<Instance>;
}

export type Uses = Readonly<Record<string, Service | Secret>>;

/** The built services and the secrets' values, under the names that `uses` gave them. */
export type Provided<U extends Uses> = {
  readonly [Name in keyof U]: U[Name] extends Service<infer Instance> ? Instance : string;
};

/** The default of `uses` and `reads`. */
export type None = Record<never, never>;

export interface SecretOptions {
  /** Where it is kept on AWS. Default: Secrets Manager. The embedded target reads the environment variable `name`. */
  readonly store?: Secret['store'];
  /** For the embedded target, when the variable is not set. Never used on AWS. */
  readonly localValue?: string;
}

export function secret(name: string, { store = 'secrets-manager', ...options }: SecretOptions = {}): Secret {
  return { ...options, kind: 'secret', name, store };
}

export interface ServiceOptions<Instance, U extends Uses> {
  readonly uses?: U;
  /** What the service needs from IAM. Every function that uses it gets these. */
  readonly grants?: readonly ExtraGrant[];
  /** Variables that are copied from the deploying shell into every function that uses it. Not for secrets. */
  readonly environment?: readonly string[];
  /** Runs before the first handler of a process that needs it, and again when a secret that it uses has changed. */
  create(dependencies: Provided<U>): Instance | Promise<Instance>;
}

/** Something outside that handlers call. Tests replace it by its name. */
export function service<Instance, const U extends Uses = None>(
  name: string,
  { uses, grants = [], environment = [], ...options }: ServiceOptions<Instance, U>,
): Service<Instance> {
  return { ...options, kind: 'service', name, uses: uses ?? {}, grants, environment };
}
