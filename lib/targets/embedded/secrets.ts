import type { Secrets } from '../../core/ports/ports.ts';
import { missingSecret } from '../../core/runtime/services.ts';

export const environmentSecrets: Secrets = {
  async get({ name, localValue }) {
    const value = process.env[name] ?? localValue;
    if (value === undefined) throw missingSecret(name, `Set the environment variable ${name}.`);
    return value;
  },
};
