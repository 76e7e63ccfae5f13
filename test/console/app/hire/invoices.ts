import { route } from 'baton-events';
import { Invoiced } from './messages.ts';

export default route({
  path: '/invoices',
  emits: [Invoiced],
  handle: ({ text }) => ({ send: [Invoiced({ account: 'uploaded', amount: Number(text()) })] }),
});
