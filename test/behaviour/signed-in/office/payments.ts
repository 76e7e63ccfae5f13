import { query } from 'baton-events';
import * as z from 'zod/mini';
import wages from './wages.ts';

export default query({
  name: 'Payments',
  open: true,
  data: z.object({}),
  result: z.int(),
  reads: { wages },
  handle: async (_, views) => (await views.wages.find()).items.length,
});
