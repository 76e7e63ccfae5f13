import { processor, secret } from 'baton-events';
import { Ponged } from '../right/messages.ts';
import { Pinged } from './messages.ts';

export default processor({
  on: [Ponged],
  emits: [Pinged],
  uses: { key: secret('PING_KEY'), url: secret('PING_URL', { store: 'ssm' }) },
  lambda: {
    memoryMb: 2048,
    timeoutSeconds: 100,
    concurrency: 7,
    environment: { MODE: 'loud' },
    grants: [{ actions: ['sns:Publish'], resources: ['arn:aws:sns:us-east-1:111111111111:pings'] }],
  },
  handle: () => Pinged({}),
});
