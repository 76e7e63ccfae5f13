import { route } from 'baton-events';
import { expectTypeOf } from 'vitest';
import { Charge, Tipped } from '../behaviour/cafe/cafe/messages.ts';
import tabs from '../behaviour/cafe/cafe/tab.ts';

route({
  path: '/me/charge',
  emits: [Charge, Tipped],
  reads: { tabs },
  allow: (caller) => caller.id !== '',
  async handle({ caller }, { tabs }) {
    expectTypeOf(caller.id).toEqualTypeOf<string>();
    expectTypeOf((await tabs.get(caller.id)).total).toEqualTypeOf<number>();
    return { command: Charge({ tab: caller.id, cents: 1 }) };
  },
  respond(outcome) {
    if (outcome.status !== 'replied') return undefined;
    expectTypeOf(outcome.result.total).toEqualTypeOf<number>();
    return Response.json(outcome.result);
  },
});

route({ path: '/me/id', allow: () => true, handle: ({ caller }) => new Response(caller.id) });

// @ts-expect-error Without `allow` there is no caller.
route({ path: '/id', handle: ({ caller }) => new Response(caller.id) });

// @ts-expect-error The command is missing from `emits`.
route({ path: '/charge', emits: [Tipped], handle: () => ({ command: Charge({ tab: 'a', cents: 1 }) }) });

// @ts-expect-error A route without `emits` sends nothing.
route({ path: '/tip', handle: () => ({ send: [Tipped({ tab: 'a', cents: 1 })] }) });
