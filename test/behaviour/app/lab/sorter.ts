import { domain, processor } from 'baton-events';
import * as z from 'zod/mini';

const lab = domain('lab');
const data = z.object({ id: z.string(), n: z.int() });

/** Labels `n` tubes, and rings its rack's bell twice, a minute later. */
export const Sort = lab.command('Sort', { key: 'id', data, open: true });
export const Labelled = lab.event('Labelled', { stream: 'tube', key: 'id', data, open: true });
export const Sorted = lab.event('Sorted', { stream: 'rack', key: 'id', data });
export const Rang = lab.event('Rang', { stream: 'bell', key: 'id', data });

export default processor({
  on: [Sort],
  emits: [Labelled, Sorted, Rang],
  handle: ({ data: { id, n } }) => [
    ...Array.from({ length: n }, (_, tube) => Labelled({ id: `${id}-${tube}`, n })),
    Sorted({ id, n }),
    ...[1, -1].map((sign) => Rang({ id, n: sign * n }, { delaySeconds: 60 })),
  ],
});
