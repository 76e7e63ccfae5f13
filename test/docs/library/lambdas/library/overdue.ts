// lambdas/library/overdue.ts
import { query } from 'baton-events';
import * as z from 'zod/mini';
import loans from './loans.ts';

export default query({
  name: 'Overdue',
  data: z.object({ member: z.string(), today: z.iso.date(), cursor: z.nullish(z.string()) }),
  result: z.object({ bookIds: z.array(z.string()), cursor: z.nullable(z.string()) }),
  reads: { loans },
  open: true,
  async handle({ member, today, cursor }, { loans }) {
    const page = await loans.find({ where: { member, due: { lt: today } }, cursor });
    return { bookIds: page.items.map(({ key }) => key), cursor: page.cursor };
  },
});
