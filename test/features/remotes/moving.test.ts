import { cpSync } from 'node:fs';
import { processor } from 'baton-events';
import { expect, it } from 'vitest';
import { exported } from '../../support/erasing.ts';
import { appOf, desk, Lost, post, Sent, world } from './apps.ts';

const a = (n) => ({ id: 'a', n });

async function importInto(app, lines) {
  const { status, body } = await app.post('/import', lines);
  expect(status, JSON.stringify(body)).toBe(200);
  await app.settle();
}

it('moves a reader by export and import, without handling an event again or missing one', async () => {
  const { start } = world();
  const seen = [];
  const files = { 'claims/open.ts': processor({ on: [Sent], handle: ({ data }) => void seen.push(data.n) }) };
  const owner = await start('post', post());
  await start('desk', desk([Sent], files));
  await owner.publish(Lost, a(1));
  await owner.advance({ seconds: 1 });
  await owner.publish(Sent, a(2));
  const old = await start('desk', desk([Sent, Lost], files));
  const [lines, log] = [await exported(old), await old.log('post.parcel', 'a')];
  await old.close();
  await owner.publish(Sent, a(3));
  await owner.close();

  const moved = await start('desk', desk([Sent, Lost], files), 'moved');
  await importInto(moved, lines);
  expect(await moved.log('post.parcel', 'a')).toEqual(log);
  await start('post', post());
  expect(await moved.view('trail', 'a')).toEqual(['Lost 1', 'Sent 2', 'Sent 3']);
  expect(seen).toEqual([2, 3]);
});

it('imports into a reader that has fetched the same events again', async () => {
  const { start } = world();
  const owner = await start('post', post());
  const old = await start('desk', desk());
  await owner.publish(Sent, a(1));
  const lines = await exported(old);
  const moved = await start('desk', desk(), 'moved');
  await importInto(moved, lines);
  expect(await moved.view('trail', 'a')).toEqual(['Sent 1']);
});

it('moves an owner by export and import, and its reader gets each event once', async () => {
  const { start } = world();
  const old = await start('post', post());
  const first = await start('desk', desk());
  await old.publish(Sent, a(1));
  await first.close();
  await old.publish(Lost, a(2));
  const lines = await exported(old);
  expect(JSON.stringify(lines)).not.toContain('feed:');

  const moved = await start('post', post(), 'moved');
  await importInto(moved, lines);
  const reader = await start('desk', desk());
  await moved.publish(Sent, a(3));
  expect(await reader.view('trail', 'a')).toEqual(['Sent 1', 'Lost 2', 'Sent 3']);
});

it('refuses to remove a remote whose events wait, and goes on from its place when it comes back', async () => {
  const { start } = world();
  const seen = [];
  const reading = desk([Sent], {
    'claims/open.ts': processor({ on: [Sent], handle: ({ data }) => void seen.push(data.n) }),
  });
  const owner = await start('post', post());
  await (await start('desk', reading)).post('/subscribers/claims.open/pause');
  await owner.publish(Sent, a(1));
  await expect(start('desk', appOf({}))).rejects.toThrow(
    'claims.open is removed, but has not handled post.Sent',
  );

  let reader = await start('desk', reading);
  await reader.post('/subscribers/claims.open/resume');
  await reader.settle();
  await start('desk', appOf({}));
  await owner.publish(Sent, a(2));
  await owner.advance({ minutes: 10 });
  reader = await start('desk', reading);
  await reader.advance({ minutes: 1 });
  expect([seen, await reader.view('trail', 'a')]).toEqual([[1], ['Sent 1', 'Sent 2']]);
});

it('drops what a caller sends again to a restored owner, but not another event under a lost id', async () => {
  const { start, folder } = world();
  const reader = await start('desk', desk());
  await (await start('post', post())).close();
  cpSync(folder('post'), folder('backup'), { recursive: true });
  for (const [data, numbers] of [
    ['post', [1, 2, 3]],
    ['backup', [1, 20, 3, 4]],
  ]) {
    const owner = await start('post', post(), data);
    for (const [index, n] of numbers.entries()) {
      await owner.publish(Sent, a(n), { id: `e${index}` });
      await owner.advance({ seconds: 1 });
    }
  }
  expect(await reader.view('trail', 'a')).toEqual([1, 2, 3, 20, 4].map((n) => `Sent ${n}`));
});
