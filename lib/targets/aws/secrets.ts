import { GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { GetParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import type { Secrets } from '../../core/ports/ports.ts';
import { missingSecret } from '../../core/runtime/services.ts';
import { clientOptions, ignoring } from './calls.ts';
import { type Site, secretName } from './site.ts';

export function create(site: Site): Secrets {
  return {
    async get(secret) {
      const name = secretName(site, secret);
      const value = await (secret.store === 'ssm' ? parameter(name) : secretText(name));
      if (value !== undefined) return value;
      const where = secret.store === 'ssm' ? 'SSM Parameter Store' : 'Secrets Manager';
      throw missingSecret(secret.name, `Store it as text in ${where}, named ${name}.`);
    },
  };
}

async function parameter(Name: string): Promise<string | undefined> {
  const command = new GetParameterCommand({ Name, WithDecryption: true });
  return (await new SSMClient(clientOptions).send(command).catch(ignoring('ParameterNotFound')))?.Parameter
    ?.Value;
}

async function secretText(SecretId: string): Promise<string | undefined> {
  const command = new GetSecretValueCommand({ SecretId });
  const client = new SecretsManagerClient(clientOptions);
  return (await client.send(command).catch(ignoring('ResourceNotFoundException')))?.SecretString;
}
