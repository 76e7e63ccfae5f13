import { expect, it } from 'vitest';
import { deployOnMoto } from '../targets/aws/harness/suite.ts';
import { CARELESS_FOLDER, carelessBehaviour } from './careless.ts';

const aws = await deployOnMoto({ folder: CARELESS_FOLDER });
const stored = new Set<string>();

carelessBehaviour(async () => ({
  ...aws,
  logged() {
    // The harness counts a failed request as a fault, and one is expected here.
    const others = aws.takeFaults().filter((fault) => !fault.includes('HOOK_KEY is missing'));
    aws.cloud.faults.push(...others);
    return aws.logs;
  },
  async setSecret(name, value) {
    const rotation = { SecretId: `baton-dev/${name}`, SecretString: value };
    if (stored.has(name)) await aws.cloud.gateway.call('secretsmanager', 'PutSecretValue', rotation);
    else await aws.putSecret({ name, store: 'secrets-manager' }, value);
    stored.add(name);
  },
}));

it('logs a rejection that a handler does not await, and keeps its result', async () => {
  await aws.post('/join', { member: 'bob', language: 'de', tracked: true });
  await aws.idle();

  expect((await aws.log('member', 'bob')).map(({ type }) => type)).toEqual(['Joined', 'Welcomed']);
  expect(aws.takeFaults()).toEqual([expect.stringMatching(/unhandled-rejection.*mail_welcome.*RangeError/)]);
});
