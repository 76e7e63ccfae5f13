// lambdas/billing/webhook.ts
import { BatonError, domain, route, secret } from 'baton-events';
import { Webhook } from 'standardwebhooks';
import * as z from 'zod/mini';

const notice = z.object({ id: z.string(), invoiceId: z.string() });

export const InvoicePaid = domain('billing').event('InvoicePaid', {
  stream: 'invoice',
  key: 'invoiceId',
  data: z.object({ invoiceId: z.string() }),
});

export default route({
  path: '/webhooks/billing',
  emits: [InvoicePaid],
  uses: { signingKey: secret('BILLING_SIGNING_KEY') },
  verify(request, { signingKey }) {
    // This throws if the signature is wrong, and the caller then gets 401.
    new Webhook(signingKey).verify(request.text(), Object.fromEntries(request.headers));
    return true;
  },
  handle(request) {
    const parsed = notice.safeParse(request.json());
    if (!parsed.success) throw new BatonError('bad-notice', z.prettifyError(parsed.error));
    const { id, invoiceId } = parsed.data;
    return { send: [{ ...InvoicePaid({ invoiceId }), id }] };
  },
});
