// lambdas/texts/send.ts
import { domain, processor } from 'baton-events';
import * as z from 'zod/mini';

export const TextQueued = domain('texts').event('TextQueued', {
  stream: 'phone',
  key: 'to',
  data: z.object({ to: z.string(), text: z.string() }),
  open: true,
});

export default processor({
  on: [TextQueued],
  throttle: { runs: 10, seconds: 60 },
  handle: ({ data }, { log }) => log.info('Sent a text', { length: data.text.length }),
});
