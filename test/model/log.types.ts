import { Logger } from '@aws-lambda-powertools/logger';
import { injectLambdaContext } from '@aws-lambda-powertools/logger/middleware';
import type { MiddlewareObj } from '@middy/core';
import type { APIGatewayProxyEventV2 } from 'aws-lambda';
import { domain, processor, service } from 'baton-events';
import * as z from 'zod/mini';

const on = [domain('shop').event('Sold', { stream: 'sale', data: z.object({ id: z.string() }) })];
const logger = new Logger();
declare const general: MiddlewareObj;
declare const forHttp: MiddlewareObj<APIGatewayProxyEventV2>;

processor({
  on,
  logger,
  lambda: {
    middleware: [
      injectLambdaContext(logger),
      general,
      {
        before: ({ event, context }) => logger.info(context.awsRequestId, { records: event.Records.length }),
      },
      // @ts-expect-error A function gets a batch from its queue, and no HTTP request.
      forHttp,
    ],
  },
  handle(_, { log }) {
    log.with({ step: 1 }).error('failed', new Error('down'));
    // @ts-expect-error There is no such level.
    log.fatal('failed');
  },
});

processor({
  on,
  uses: { log: service('audit', { create: () => ({ info: (entry: number) => entry }) }) },
  handle(_, { log }) {
    log.info(1) satisfies number;
    // @ts-expect-error The service has taken the name.
    log.warn('failed');
  },
});
