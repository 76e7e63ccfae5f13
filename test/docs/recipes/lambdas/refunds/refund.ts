// lambdas/refunds/refund.ts
import { BadEvent, domain, processor, RetryLater, secret, service } from 'baton-events';
import * as z from 'zod/mini';

const refunds = domain('refunds');
const data = z.object({ orderId: z.string(), cents: z.int() });
const inRefundLog = { stream: 'refund', key: 'orderId', data } as const;

export const RefundApproved = refunds.event('RefundApproved', { ...inRefundLog, open: true });
export const RefundPaid = refunds.event('RefundPaid', inRefundLog);

const bank = service('bank', {
  uses: { token: secret('BANK_TOKEN', { localValue: 'test-token' }) },
  create: ({ token }) => ({
    refund: (body: object, idempotencyKey: string, signal: AbortSignal) =>
      fetch('https://bank.example/refunds', {
        method: 'POST',
        headers: {
          authorization: `Bearer ${token}`,
          'content-type': 'application/json',
          'idempotency-key': idempotencyKey,
        },
        body: JSON.stringify(body),
        signal,
      }),
  }),
});

export default processor({
  on: [RefundApproved],
  emits: [RefundPaid],
  uses: { bank },
  async handle({ data }, { bank, idempotencyKey, signal }) {
    const { ok, status } = await bank.refund(data, idempotencyKey, signal);
    if (status === 429) throw new RetryLater('The bank is busy', { seconds: 60 });
    if (status === 422) throw new BadEvent('The bank does not accept this refund');
    if (!ok) throw new Error(`The bank answered ${status}`);
    return RefundPaid(data);
  },
});
