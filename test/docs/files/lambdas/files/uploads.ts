// lambdas/files/uploads.ts
import { domain, source } from 'baton-events';
import * as z from 'zod/mini';

export const FileUploaded = domain('files').event('FileUploaded', {
  stream: 'file',
  key: 'name',
  data: z.object({ name: z.string(), bytes: z.int() }),
});

export default source({
  pattern: {
    source: ['aws.s3'],
    'detail-type': ['Object Created'],
    detail: { bucket: { name: ['scans'] } },
  },
  detail: z.object({ object: z.object({ key: z.string(), size: z.int(), sequencer: z.string() }) }),
  idOf: ({ detail: { object } }) => `${object.key} ${object.sequencer}`,
  emits: [FileUploaded],
  handle: ({ detail: { object } }) => FileUploaded({ name: object.key, bytes: object.size }),
});
