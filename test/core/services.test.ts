import { fixed, processor, secret, service } from 'baton-events';
import { expect, it, vi } from 'vitest';
import { Unavailable } from '../../lib/core/ports/unavailable.ts';
import { virtualClock } from '../../lib/targets/embedded/virtual-clock.ts';
import { Copied, copies, Noted, noteAll, notesApp, openIncidents } from '../support/notes.ts';
import { run } from '../support/run.ts';
import { soon } from '../support/soon.ts';

const copyIt = (_, { it }) => Copied({ text: it });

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

it('names a service that is never ready, and uses one that comes late', async () => {
  const clock = virtualClock();
  const create = vi.fn(() => new Promise((resolve) => clock.after(45_000, () => resolve('slow'))));
  const uses = { it: service('db', { create }) };
  const baton = await run(notesApp({ uses, handle: copyIt, retry: fixed({ attempts: 1 }) }), { clock });
  await noteAll(baton, 'A1');
  await soon(() => expect(create).toHaveBeenCalled());
  clock.set(clock.now() + 30_000);
  await baton.advance(30);
  const [{ id, error }] = await openIncidents(baton);
  expect(error.message).toBe('The service db was not ready within 30 seconds');

  await baton.post(`/incidents/${id}/retry`, {});
  await baton.idle();
  expect(await copies(baton, 'A')).toEqual(['slow']);
});

it('reads a secret every five minutes, rebuilds only for a new value, and outlasts an outage', async () => {
  const create = vi.fn(({ token }) => token);
  const inner = service('inner', { uses: { token: secret('TOKEN') }, create });
  const uses = { it: service('outer', { uses: { inner }, create: (given) => given.inner }) };
  const baton = await run(notesApp({ uses, handle: copyIt }));
  const get = vi.spyOn(baton.runtime.secrets, 'get').mockResolvedValue('old');
  async function noteAndWait(seconds: number) {
    await noteAll(baton, 'A');
    await baton.advance(seconds);
  }

  for (const seconds of [100, 200, 300]) await noteAndWait(seconds);
  expect([get.mock.calls.length, create.mock.calls.length]).toEqual([2, 1]);
  get.mockRejectedValueOnce(new Unavailable('Throttled')).mockResolvedValue('new');
  for (const seconds of [1, 1]) await noteAndWait(seconds);
  get.mockRestore();

  expect(await copies(baton, 'A')).toEqual(['old', 'old', 'old', 'old', 'new']);
});
