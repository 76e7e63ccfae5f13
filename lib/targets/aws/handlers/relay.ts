import type { DynamoDBStreamEvent } from 'aws-lambda';
import { relay } from '../../../compose/relay.ts';
import { itemOf } from '../attributes.ts';
import { awsRuntime } from '../runtime.ts';
import { siteFromEnvironment } from '../site.ts';
import { type Handler, lambda, type Setup } from './lambda.ts';

/** A batch fails as a whole: repeats do no harm, and Lambda halves it to find a record that can never pass. */
export function create({
  adapters,
  wiring,
}: Pick<Setup, 'adapters' | 'wiring'>): Handler<DynamoDBStreamEvent> {
  const runtime = awsRuntime(siteFromEnvironment(), adapters, wiring);
  return lambda(({ Records }) =>
    relay(
      runtime,
      Records.flatMap(({ dynamodb }) => (dynamodb?.NewImage ? itemOf(dynamodb.NewImage) : [])),
    ),
  );
}
