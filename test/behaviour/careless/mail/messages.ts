import { domain } from 'baton-events';
import * as z from 'zod/mini';

const mail = domain('mail');

export const Joined = mail.event('Joined', {
  stream: 'member',
  key: 'member',
  data: z.object({ member: z.string(), language: z.string(), tracked: z.optional(z.boolean()) }),
});

export const Welcomed = mail.event('Welcomed', {
  stream: 'member',
  data: z.object({ text: z.string(), by: z.string() }),
});
