import { Logger } from '@aws-lambda-powertools/logger';
import { injectLambdaContext } from '@aws-lambda-powertools/logger/middleware';
import { processor } from 'baton-events';
import { Sold } from './messages.ts';

const logger = new Logger({ serviceName: 'shop' });

export default processor({
  on: [Sold],
  logger,
  lambda: { middleware: [injectLambdaContext(logger)] },
  handle(_sold, { log }) {
    log.info('Mailed the receipt', { template: 'receipt' });
  },
});
