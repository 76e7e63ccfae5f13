import type { DynamoDBStreamEvent } from 'aws-lambda';
import { relay } from '../../../compose/relay.ts';
import { itemOf } from '../attributes.ts';
import { namingFromEnvironment } from '../naming.ts';
import { awsRuntime } from '../runtime.ts';
import { type Handler, lambda, type Setup } from './lambda.ts';

/** A batch fails as a whole. Repeats do no harm, and Lambda bisects the batch to find a record that always fails. */
export function create({
  adapters,
  wiring,
}: Pick<Setup, 'adapters' | 'wiring'>): Handler<DynamoDBStreamEvent> {
  const runtime = awsRuntime(namingFromEnvironment(), adapters, wiring);
  return lambda(({ Records }) =>
    relay(
      runtime,
      Records.flatMap(({ dynamodb }) => (dynamodb?.NewImage ? itemOf(dynamodb.NewImage) : [])),
    ),
  );
}
