import { cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { openDatabase } from '../../../lib/targets/embedded/database.ts';
import { isolation } from '../../../lib/targets/embedded/isolation.ts';
import { virtualClock } from '../../../lib/targets/embedded/virtual-clock.ts';
import { gate, never } from '../../support/by-hand.ts';
import { copies, copy, noteAll, notesApp } from '../../support/notes.ts';
import { run, tempFolder } from '../../support/run.ts';
import { soon } from '../../support/soon.ts';

/** The data folder as it is after so many kills, each while the handlers of keys A and B were running. */
async function afterKills(kills: number) {
  const { opened, open } = gate();
  let data = tempFolder();
  for (let kill = 0; kill < kills; kill++) {
    const handle = vi.fn(() => opened);
    const baton = await run(notesApp({ handle }), { data });
    if (kill === 0) await noteAll(baton, 'A1', 'B1');
    await soon(() => expect(handle).toHaveBeenCalledTimes(2));
    const left = tempFolder();
    cpSync(data, left, { recursive: true });
    data = left;
  }
  open();
  return data;
}

describe('after a kill', () => {
  it.each([
    [1, 0],
    [2, 250],
  ])('number %d, a handler that hangs holds other keys for %d ms', async (kills, ms) => {
    const { opened, open } = gate();
    const handle = vi.fn((event) => (event.key === 'A' ? opened : copy(event)));
    const baton = await run(notesApp({ handle }), { data: await afterKills(kills) });
    await soon(() => expect(handle).toHaveBeenCalled());
    if (ms > 0) expect(handle).toHaveBeenCalledOnce();
    baton.clock.set(baton.clock.now() + ms);

    await soon(async () => expect(await copies(baton, 'B')).toEqual(['B1']));
    open();
  });

  it('a suspect that runs alone overlaps with no other', async () => {
    const clock = virtualClock();
    const suspects = isolation(clock);
    const [slow, last, over] = [gate(), vi.fn(never), vi.fn()];
    const aMinutePasses = async () => {
      await new Promise(setImmediate);
      clock.set(clock.now() + 60_000);
      await new Promise(setImmediate);
    };
    suspects.briefly(() => slow.opened);
    suspects.alone(last);
    suspects.finished().then(over);

    await aMinutePasses();
    expect(last).not.toHaveBeenCalled();
    slow.open();
    await aMinutePasses();
    expect(last).toHaveBeenCalled();
    expect(over).not.toHaveBeenCalled();
  });
});

describe('a data folder', () => {
  it('is refused when it is damaged or no folder', () => {
    const folder = tempFolder();
    const file = join(folder, 'baton.db');
    writeFileSync(file, 'not a database, '.repeat(100));

    for (const _ of ['first', 'again']) expect(() => openDatabase(folder)).toThrow(`${folder} is damaged`);
    expect(() => openDatabase(file)).toThrow(`${file} cannot be written`);
  });
});
