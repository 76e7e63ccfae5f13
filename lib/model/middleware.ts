import type { Request } from '@middy/core';
import type { SQSBatchResponse, SQSEvent } from 'aws-lambda';

/**
 * One invocation, as middleware sees it. Its records only wake the function, and one invocation may handle many events.
 */
export type MiddlewareRequest = Request<SQSEvent, SQSBatchResponse>;

/** A middy middleware. It gets copies of the batch and the response, so it cannot change which messages count as done. */
export interface Middleware {
  before?(request: MiddlewareRequest): unknown;
  after?(request: MiddlewareRequest): unknown;
  onError?(request: MiddlewareRequest): unknown;
}
