import { processor, secret, service } from 'baton-events';
import { expect, it } from 'vitest';
import { Noted, noteAll, notesApp } from '../support/notes.ts';
import { run } from '../support/run.ts';

it('keeps apart services and secrets that have one name', async () => {
  const seen = {};
  const using = (label: string, used) =>
    processor({
      on: [Noted],
      uses: { used },
      handle: (_, { used }) => void Object.assign(seen, { [label]: used }),
    });
  const files = {
    'notes/a.ts': using('a', service('ONE_NAME', { create: () => 'first service' })),
    'notes/b.ts': using('b', service('ONE_NAME', { create: () => 'second service' })),
    'notes/c.ts': using('c', secret('ONE_NAME', { localValue: 'first secret' })),
    'notes/d.ts': using('d', secret('ONE_NAME', { store: 'ssm', localValue: 'second secret' })),
  };
  const baton = await run(notesApp({}, files));
  await noteAll(baton, 'A1');
  await baton.idle();

  expect(seen).toEqual({ a: 'first service', b: 'second service', c: 'first secret', d: 'second secret' });
});
