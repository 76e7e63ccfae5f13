import { domain } from 'baton-events';
import type { TestApp } from 'baton-events/testing';
import * as z from 'zod/mini';

const toDate = z.transform((text: string) => new Date(text));
const Due = domain('bills').event('Due', {
  stream: 'bill',
  data: z.object({ at: z.pipe(z.string(), toDate) }),
});

/** `events` gives what is stored, which is the schema's input. */
export async function dueTimes(app: TestApp): Promise<string[]> {
  return (await app.events(Due)).map(({ data }) => data.at);
}
