// Refuses options of the `Baton` construct that cannot work, alone or with this app.

import { type App, declaredOfKind } from '../../model/app.ts';
import { type Auth, isLoopback } from '../../model/auth.ts';
import { BatonError } from '../../model/errors.ts';
import { type BatonOptions, DEFAULTS } from './props.ts';

/** A bucket's name has 63 characters, and also holds the account and the region. */
const PREFIX_LENGTH = 32;

export function prefixProblems(name = DEFAULTS.name, stage = DEFAULTS.stage): string[] {
  const prefix = `${name}-${stage}`;
  const quoted = JSON.stringify;
  return [
    !/^[a-z][a-z0-9]*(-[a-z0-9]+)*$/.test(name) &&
      `name ${quoted(name)} must be lower-case letters, digits and hyphens, and start with a letter`,
    /^(aws|ssm|xn-|sthree-|amzn-)/.test(name) &&
      `name ${quoted(name)} starts with a word that AWS keeps for itself`,
    !/^[a-z0-9]+(-[a-z0-9]+)*$/.test(stage) &&
      `stage ${quoted(stage)} must be lower-case letters, digits and hyphens`,
    prefix.length > PREFIX_LENGTH &&
      `name and stage (${prefix}) are past the limit of ${PREFIX_LENGTH} characters`,
  ].filter((problem) => typeof problem === 'string');
}

export function refuseOptions(problems: readonly unknown[]): void {
  if (problems.length > 0)
    throw new BatonError('invalid-options', `Baton's options are wrong:\n  ${problems.join('\n  ')}`);
}

/** `{name}-{stage}`. Throws for options that cannot work, which often come from a command line. */
export function checkedPrefix(options: BatonOptions): string {
  const {
    name = DEFAULTS.name,
    stage = DEFAULTS.stage,
    fanOut = 'bus',
    api = 'rest',
    serviceJwt,
    restoredTable,
  } = options;
  const quoted = JSON.stringify;
  const problems = [
    ...prefixProblems(name, stage),
    !['bus', 'direct'].includes(fanOut) && `fanOut ${quoted(fanOut)} must be "bus" or "direct"`,
    !['http', 'rest'].includes(api) && `api ${quoted(api)} must be "http" or "rest"`,
    // Ignoring the former name would switch a stage to IAM, and lock its services out.
    'jwt' in options &&
      options.jwt !== undefined &&
      "jwt is now named serviceJwt, because its tokens reach everybody's data. For customers, declare auth in the app",
    serviceJwt &&
      api === 'rest' &&
      "serviceJwt needs the HTTP API, because the REST API has no JWT authoriser. Add api: 'http'",
    options.throttle &&
      !(
        options.throttle.rateLimit > 0 &&
        Number.isInteger(options.throttle.burstLimit) &&
        options.throttle.burstLimit > 0
      ) &&
      'throttle needs a rateLimit above 0, and a burstLimit that is a whole number above 0',
    serviceJwt?.audience.length === 0 && 'serviceJwt.audience is empty',
    restoredTable &&
      !(restoredTable.name && restoredTable.streamArn) &&
      'restoredTable needs its name and its streamArn',
  ].filter(Boolean);
  refuseOptions(problems);
  return `${name}-${stage}`;
}

export function checkIssuer(app: App): void {
  const [auth] = declaredOfKind<Auth>(app, 'auth');
  if (!auth || !isLoopback(auth.definition.issuer)) return;
  const message = `${auth.file}: the issuer ${auth.definition.issuer} is on this machine, which only a local server can use`;
  throw new BatonError('wiring', message);
}

/** Many issuers let a person ask for any scope, so a scope alone would not keep customers from everybody's data. */
export function checkServiceAudience({ serviceJwt }: BatonOptions, app: App): void {
  const [auth] = declaredOfKind<Auth>(app, 'auth');
  if (!auth || !serviceJwt || serviceJwt.issuer !== auth.definition.issuer) return;
  const shared = [auth.definition.audience].flat().find((one) => serviceJwt.audience.includes(one));
  if (shared === undefined) return;
  throw new BatonError(
    'invalid-options',
    `serviceJwt has the issuer and the audience "${shared}" of ${auth.file}, so a customer's token could reach everybody's data. Give services an audience of their own.`,
  );
}

/** Stage `dev-billing` would deploy its core over the stack of stage `dev`'s domain `billing`. */
export function checkStackNames({ stage = '' }: BatonOptions, domains: readonly string[]): void {
  const taken = [...domains, 'platform'].find((name) => stage.endsWith(`-${name}`));
  if (taken)
    throw new BatonError(
      'invalid-options',
      `stage "${stage}" ends in -${taken}, as a stack of another stage does`,
    );
}
