// Checked by the compiler, and never run.
import { connectAsCaller } from 'baton-events/client';
import type * as comments from '../../lambdas/comments/messages.ts';
import type CustomerOrders from '../../lambdas/orders/views/customer-orders.ts';
import type members from '../../lib/cli/template/lambdas/members/directory.ts';

type App = typeof comments & { members: typeof members; orders: typeof CustomerOrders };
const me = connectAsCaller<App>({ url: '', token: async ({ refresh }) => (refresh ? 'new' : null) });

(await me.request('PostComment', { email: '', text: '' })).verdict satisfies 'published' | 'rejected';
(await me.query('CustomerOrders', { customerId: 'c' })).orders satisfies { totalCents: number }[];
(await me.get('members', 'ada'))?.welcomed satisfies boolean | undefined;
me.watch('members', 'ada', (row) => row?.name satisfies string | undefined);
me.watch('members', { where: { welcomed: true } }, ({ items }) => items[0]?.value.name.length);

// @ts-expect-error: a field has the wrong type
await me.send('PostComment', { email: '', text: 1 });
// @ts-expect-error: an event is no command
await me.send('CommentRejected', {});
// @ts-expect-error: a field is missing
await me.query('CustomerOrders', {});
// @ts-expect-error: a query is no view
await me.get('orders', 'c');
// @ts-expect-error: the rows have no such field
await me.find('members', { where: { age: 1 } });
// @ts-expect-error: the row may be missing
me.watch('members', 'ada', (row) => row.name);
