import { aggregate, auth, domain, processor, projection, query, workflow } from 'baton-events';
import { spec, type TestApp } from 'baton-events/testing';
import * as z from 'zod/mini';

declare module 'baton-events' {
  interface Caller {
    readonly clerk?: boolean;
  }
}

const cafe = domain('cafe');
const data = z.object({ customerId: z.string(), cents: z.int() });
const Placed = cafe.event('Placed', { stream: 'order', data });
const Place = cafe.command('Place', {
  data,
  result: z.int(),
  allow: (caller, { customerId }) => caller.clerk || customerId === caller.id,
});

const issuer = { issuer: 'https://login.example', audience: 'cafe' };
auth({ ...issuer, caller: ({ sub, role }) => ({ id: sub, clerk: role === 'clerk' }) });
// @ts-expect-error A caller needs an id.
auth({ ...issuer, caller: () => ({ clerk: true }) });
// @ts-expect-error A claim is unknown until it has been checked.
auth({ ...issuer, caller: ({ sub, clerk }) => ({ id: sub, clerk }) });

// @ts-expect-error The caller has no such field, so this would allow everybody.
cafe.command('Misspelt', { data, allow: (caller) => !caller.banned });
// @ts-expect-error A promise is no answer.
cafe.command('Late', { data, allow: async () => false });
// @ts-expect-error Callers send no events.
cafe.event('Allowed', { stream: 'order', data, allow: () => true });

const order = aggregate({
  stream: 'order',
  on: [Place],
  events: [Placed],
  initial: {},
  consult: ({ caller }) => caller?.clerk,
  decide: (_, { data, caller }) => [Placed({ ...data, customerId: caller?.id ?? '' }), Place.reply(1)],
  evolve: (state) => state,
});
// @ts-expect-error A service's command has no caller.
processor({ on: [Place], handle: ({ caller }) => Place.reply(caller.id.length) });

const view = { name: 'orders', on: [Placed], initial: { customerId: '', cents: 0 } };
const orders = projection({
  ...view,
  evolve: (row) => row,
  visible: (caller) => caller.clerk || { customerId: caller.id },
});
// @ts-expect-error Rows have no such field.
projection({ ...view, evolve: (row) => row, visible: ({ id }) => ({ owner: id }) });
// @ts-expect-error That field is a number.
projection({ ...view, evolve: (row) => row, visible: ({ id }) => ({ cents: id }) });

const total = query({
  name: 'Total',
  data: z.object({ customerId: z.string() }),
  result: z.int(),
  reads: { orders },
  allow: (caller, { customerId }) => customerId === caller.id,
  handle: (_data, _views, { caller }) => (caller?.clerk ? 1 : 0),
});

workflow({
  name: 'refund',
  on: Placed,
  steps: (flow) =>
    flow
      .waitFor('again', Place, { seconds: 60 })
      .ask('approval', {
        title: 'Refund?',
        data: ({ input }) => input,
        answer: z.boolean(),
        seconds: 60,
        allow: (caller, { customerId }) => caller.clerk === true && caller.id !== customerId,
      })
      .returns(({ approval, callers }): (string | undefined)[] => [approval.caller?.id, callers?.again?.id]),
});

export async function asClerk(app: TestApp): Promise<number> {
  const placed = Place({ customerId: 'c1', cents: 1 });
  await spec(order).as({ id: 'c2' }).when(placed).thenRefuses('not-allowed');
  // @ts-expect-error Only a caller can be refused in this way.
  await spec(order).when(placed).thenRefuses('not-allowed');
  // @ts-expect-error `clerk` is true or false.
  app.as({ id: 'c1', clerk: 'yes' });
  const clerk = app.as({ id: 'c1', clerk: true });
  return (
    (await clerk.send(Place, { customerId: 'c1', cents: 1 })) +
    (await clerk.query(total, { customerId: 'c1' }))
  );
}
