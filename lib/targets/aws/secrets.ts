import { GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { GetParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import type { Secrets } from '../../core/ports/ports.ts';
import { missingSecret } from '../../core/runtime/services.ts';
import { clientOptions, ignoring } from './calls.ts';
import { type Naming, secretName } from './naming.ts';

export function create(naming: Naming): Secrets {
  return {
    async get(secret) {
      const name = secretName(naming, secret);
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
