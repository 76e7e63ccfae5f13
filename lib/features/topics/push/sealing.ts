import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import type { Ports, Secrets } from '../../../core/ports/index.ts';

// A webhook's secrets are needed in full for each call, so they cannot be hashed. They are stored encrypted with the
// stage's sealing key, which the target keeps outside the store.

const CIPHER = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

/**
 * The key that this process last read. Only `unseal` uses it. `seal` is rare and reads the key afresh, so nothing is
 * sealed with a lost key.
 */
const lastKeys = new WeakMap<Secrets, Uint8Array>();

/** Encrypts a secret. Only the same `owner` can open it, so a sealed value is useless in another record. */
export async function seal({ secrets }: Ports, owner: string, secret: string): Promise<string> {
  const key = (await secrets.sealingKey()) ?? (await secrets.createSealingKey());
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv(CIPHER, key, nonce).setAAD(Buffer.from(owner));
  const text = Buffer.concat([cipher.update(secret), cipher.final()]);
  return Buffer.concat([nonce, cipher.getAuthTag(), text]).toString('base64url');
}

/** Returns undefined if the key that sealed the secret is lost. */
export async function unseal({ secrets }: Ports, owner: string, sealed: string): Promise<string | undefined> {
  const opened = decrypted(lastKeys.get(secrets), owner, sealed);
  if (opened !== undefined) return opened;
  const key = await secrets.sealingKey();
  if (key) lastKeys.set(secrets, key);
  return decrypted(key, owner, sealed);
}

function decrypted(key: Uint8Array | undefined, owner: string, sealed: string): string | undefined {
  if (!key) return undefined;
  const bytes = Buffer.from(sealed, 'base64url');
  const decipher = createDecipheriv(CIPHER, key, bytes.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES })
    .setAAD(Buffer.from(owner))
    .setAuthTag(bytes.subarray(NONCE_BYTES, NONCE_BYTES + TAG_BYTES));
  const text = decipher.update(bytes.subarray(NONCE_BYTES + TAG_BYTES));
  try {
    return Buffer.concat([text, decipher.final()]).toString();
  } catch {
    return undefined;
  }
}
