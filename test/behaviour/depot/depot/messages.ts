import { domain } from 'baton-events';
import * as z from 'zod/mini';

export const Scanned = domain('depot').event('Scanned', {
  stream: 'parcel',
  key: 'parcel',
  data: z.object({ parcel: z.string(), owner: z.string(), place: z.string() }),
  open: true,
});
