import { route } from 'baton-events';
import { Charge } from './messages.ts';

export default route({
  method: 'PATCH',
  path: '/tabs/{tab}',
  emits: [Charge],
  handle: ({ params, text }) => ({ command: Charge({ tab: String(params.tab), cents: Number(text()) }) }),
});
