import { BadEvent, source } from 'baton-events';
import * as z from 'zod/mini';

export default source({
  pattern: { source: ['courier'] },
  detail: z.object({ to: z.array(z.string()), note: z.string() }),
  emits: [],
  handle({ detail }) {
    throw new BadEvent(`Cannot deliver ${detail.note}`);
  },
});
