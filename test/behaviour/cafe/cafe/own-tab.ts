import { route } from 'baton-events';
import { Charge } from './messages.ts';

export default route({
  path: '/me/tab',
  emits: [Charge],
  allow: () => true,
  handle: ({ caller, text }) => ({ command: Charge({ tab: caller.id, cents: Number(text()) }) }),
  respond: (outcome) =>
    outcome.status === 'refused' ? new Response(outcome.refusal.detail, { status: 402 }) : undefined,
});
