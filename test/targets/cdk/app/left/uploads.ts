import { source } from 'baton-events';
import * as z from 'zod/mini';
import { Pinged } from './messages.ts';

export default source({
  pattern: { source: ['aws.s3'] },
  detail: z.unknown(),
  emits: [Pinged],
  handle: ({ id }) => Pinged({}, { key: id }),
});
