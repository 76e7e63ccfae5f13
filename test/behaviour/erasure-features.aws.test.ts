import { afterAll } from 'vitest';
import { rawStore } from '../support/erasing.ts';
import { startIssuer } from '../support/issuer.ts';
import { deployOnMoto } from '../targets/aws/harness/suite.ts';
import { erasureOfFeatures, PRACTICE_FOLDER, quotingWebhook } from './erasure-features.ts';

const aws = await deployOnMoto({ folder: PRACTICE_FOLDER });
const { now } = aws.cloud.timeline;
const issuer = await startIssuer({ name: 'https://issuer.test', now });
aws.host.origins[issuer.issuer] = issuer.url;
afterAll(issuer.close);

erasureOfFeatures(async () => {
  aws.host.origins['https://hook.test'] = await quotingWebhook();
  // Whatever was ever given to a queue, a timer or a state machine counts as stored.
  const sent = [];
  aws.cloud.gateway.use((call, next) => {
    if (['sqs', 'scheduler', 'states'].includes(call.service)) sent.push(call.input);
    return next();
  });
  return {
    issuer,
    answer: aws.api.answer,
    base: 'http://127.0.0.1',
    service: aws,
    idle: aws.idle,
    advance: aws.advance,
    now,
    webhook: 'https://hook.test/hook',
    stored: () => rawStore(aws.ports),
    raw: async () => (await rawStore(aws.ports)) + JSON.stringify(sent),
  };
});
