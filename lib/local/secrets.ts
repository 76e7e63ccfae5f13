import type { Secrets } from '../engine/ports.ts';
import { missingSecret } from '../engine/services.ts';

export const environmentSecrets: Secrets = {
  async get({ name, localValue }) {
    const value = process.env[name] ?? localValue;
    if (value === undefined) throw missingSecret(name, `Set the environment variable ${name}.`);
    return value;
  },
};
