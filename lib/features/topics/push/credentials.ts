import type { Ports } from '../../../core/ports/index.ts';
import { JOBS_FUNCTION, recordsIn, updateRecord } from '../../../core/store/index.ts';
import { BatonError } from '../../../model/errors.ts';
import { type SecretsSealed, SUBSCRIPTIONS, type Subscription } from '../stored.ts';
import { seal, unseal } from './sealing.ts';

const OLD_SECRET_MS = 86_400_000;
const OLD_SECRETS_KEPT = 4;

/** What one call of a webhook needs, in the clear. */
export interface Credentials {
  readonly signing: readonly string[];
  readonly authorization?: string;
}

export async function credentialsOf(ports: Ports, subscription: Subscription): Promise<Credentials> {
  const { name, secrets = [], sealedSecrets = [], sealedAuthorization } = subscription;
  const signs = ({ until = Infinity }: { until?: number }): boolean => until > ports.clock.now();
  const signing = secrets.filter(signs).map(({ secret }) => secret);
  for (const { sealed, until } of sealedSecrets.filter(signs)) {
    const secret = await unseal(ports, name, sealed);
    if (secret) signing.push(secret);
    else if (until === undefined) throw unreadable('signing secret', 'Rotate it');
  }
  if (sealedAuthorization === undefined) return { signing };
  const authorization = await unseal(ports, name, sealedAuthorization);
  if (authorization === undefined) throw unreadable('`authorization`', 'Send it again');
  return { signing, authorization };
}

function unreadable(what: string, remedy: string): BatonError {
  const message = `The webhook's ${what} cannot be read, because the stage's sealing key is missing or was replaced. ${remedy}, or put the key back.`;
  return new BatonError('secret-unreadable', message, { status: 500 });
}

/** Seals the secrets that 0.1.0 stored as plain text. */
async function sealed(ports: Ports, subscription: Subscription): Promise<Subscription> {
  const { name, secrets = [], sealedSecrets = [] } = subscription;
  const fresh = secrets.map(async ({ secret, until }) => ({
    sealed: await seal(ports, name, secret),
    until,
  }));
  return { ...subscription, secrets: [], sealedSecrets: [...(await Promise.all(fresh)), ...sealedSecrets] };
}

/** The old secret signs beside the new one for a day, so that a receiver can change over without a failure. */
export async function withSecret(ports: Ports, old: Subscription, secret: string): Promise<Subscription> {
  const now = ports.clock.now();
  const { sealedSecrets = [], ...rest } = await sealed(ports, old);
  const replaced = sealedSecrets
    .map(({ sealed, until = now + OLD_SECRET_MS }) => ({ sealed, until }))
    .filter(({ until }) => until > now)
    .slice(0, OLD_SECRETS_KEPT);
  return { ...rest, sealedSecrets: [{ sealed: await seal(ports, old.name, secret) }, ...replaced] };
}

/**
 * The sealed header of a subscription whose settings are replaced. A header cannot be read back, so one that is left out
 * stays. It never follows the subscription to another address, where it would be given away.
 */
export async function authorizationAfter(
  ports: Ports,
  name: string,
  old: Subscription | undefined,
  { url, authorization }: { readonly url?: string; readonly authorization?: string | null },
): Promise<string | undefined> {
  if (authorization === null) return undefined;
  if (authorization !== undefined) {
    if (url) return seal(ports, name, authorization);
    throw new BatonError('invalid-request', 'authorization: only a subscription with a `url` sends one');
  }
  if (old?.sealedAuthorization === undefined || old.url === url) return old?.sealedAuthorization;
  throw new BatonError(
    'invalid-request',
    'authorization: is required when the `url` changes. Give the header for the new address, or null for none.',
  );
}

/** Runs once the functions that can open sealed secrets are live. */
export async function sealPlainSecrets(ports: Ports): Promise<void> {
  const message: SecretsSealed = { kind: 'secrets-sealed' };
  const wakeups = ports.scrub && [{ queue: JOBS_FUNCTION, group: message.kind, message }];
  for (const { key, value } of await recordsIn<Subscription>(ports, SUBSCRIPTIONS)) {
    if (!value.secrets?.length) continue;
    await updateRecord<Subscription>(
      ports,
      key,
      (stored) => stored && sealed(ports, stored),
      () => ({ wakeups }),
    );
  }
}
