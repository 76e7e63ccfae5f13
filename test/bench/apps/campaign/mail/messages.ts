import { domain } from 'baton-events';
import * as z from 'zod/mini';

const mail = domain('mail');
const recipient = { key: 'to', data: z.object({ to: z.string(), receiptLength: z.number() }) } as const;

export const Launched = mail.event('Launched', {
  stream: 'campaign',
  open: true,
  data: z.object({ count: z.number(), receiptLength: z.number(), reads: z.boolean() }),
});
export const Send = mail.command('Send', { ...recipient, result: z.object({ receipt: z.string() }) });
export const Recall = mail.command('Recall', recipient);
