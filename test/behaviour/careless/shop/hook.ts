import { route, secret, service } from 'baton-events';
import { payrollDb } from '../payroll/db.ts';

const shopDb = service('db', { create: () => 'shop' });

export default route({
  path: '/hook',
  emits: [],
  uses: { shopDb, payrollDb, key: secret('HOOK_KEY') },
  verify: ({ headers }, { key }) => (headers.get('x-key') as string).trim() === key,
  handle: (_, { shopDb, payrollDb }) => ({ send: [], reply: { shopDb, payrollDb } }),
});
