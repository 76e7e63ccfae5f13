import type { Harness } from '../targets/aws/harness/harness.ts';

/** The values that the app's secrets have on the embedded target. */
export async function withSecrets(aws: Harness): Promise<Harness> {
  await aws.putSecret({ name: 'WITNESS_NAME', store: 'ssm' }, 'witness');
  await aws.putSecret({ name: 'WITNESS_SEAL', store: 'secrets-manager' }, 'seal');
  return aws;
}
