import { domain } from 'baton-events';
import * as z from 'zod/mini';

export const Pinged = domain('left').event('Pinged', {
  stream: 'ping',
  data: z.object({}),
  shared: true,
  open: true,
});
