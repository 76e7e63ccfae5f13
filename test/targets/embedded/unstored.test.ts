import { cpSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'libsql';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { openDatabase } from '../../../lib/targets/embedded/database.ts';
import { sqliteQueues } from '../../../lib/targets/embedded/queues.ts';
import { virtualClock } from '../../../lib/targets/embedded/virtual-clock.ts';
import { gate } from '../../support/by-hand.ts';
import { copies, copy, noteAll, notesApp } from '../../support/notes.ts';
import { run, tempFolder } from '../../support/run.ts';
import { soon } from '../../support/soon.ts';

function count(data: string, table: string) {
  const sqlite = new Sqlite(join(data, 'baton.db'));
  const { rows } = sqlite.prepare(`SELECT count(*) AS rows FROM ${table}`).get();
  sqlite.close();
  return rows;
}

/** An app whose handler for key A is running, and that has since handled key B. */
async function withSlowKey() {
  const { opened, open } = gate();
  onTestFinished(open);
  const data = tempFolder();
  const handle = vi.fn((event) => (event.key === 'A' ? opened : copy(event)));
  const baton = await run(notesApp({ handle }), { data });
  await noteAll(baton, 'A1');
  await soon(() => expect(handle).toHaveBeenCalled());
  await noteAll(baton, 'B1');
  await soon(async () => expect(await copies(baton, 'B')).toEqual(['B1']));
  return { baton, data, open };
}

async function afterKill(data: string) {
  const left = tempFolder();
  cpSync(data, left, { recursive: true });
  const baton = await run(notesApp({ handle: copy }), { data: left });
  await baton.idle();
  return [await copies(baton, 'A'), await copies(baton, 'B')];
}

describe('a wake-up from the relay', () => {
  it('has no row, and its write is kept for just as long as it is not handled', async () => {
    const { baton, data, open } = await withSlowKey();
    await soon(() => expect([count(data, 'messages'), count(data, 'changes')]).toEqual([0, 1]));
    expect(await afterKill(data)).toEqual([['A1'], ['B1']]);

    open();
    await baton.idle();
    expect([count(data, 'messages'), count(data, 'changes')]).toEqual([0, 0]);
  });

  it('gets a row when an erasure empties the stream', async () => {
    const { baton, data, open } = await withSlowKey();
    await baton.runtime.scrub();
    expect([count(data, 'messages'), count(data, 'changes')]).toEqual([1, 0]);
    expect(await afterKill(data)).toEqual([['A1'], ['B1']]);

    open();
    await baton.idle();
    expect(count(data, 'messages')).toBe(0);
  });
});

describe('a queue', () => {
  const group = { queue: 'q', group: 'g' };
  const wakes = (...keys: string[]) => keys.map((key) => ({ ...group, message: { kind: 'wake', key } }));

  function open() {
    const database = openDatabase();
    onTestFinished(() => database.close());
    const queues = sqliteQueues(database, virtualClock(), { onMessage() {}, onTimer() {} });
    async function relay(wakeups, repeatable = true) {
      const discard = vi.fn();
      await queues.relaying({ leftOver: false, repeatable, discard }, () =>
        queues.send(wakeups, { relayed: true }),
      );
      return discard;
    }
    return { queues, relay };
  }

  it('keeps the order of messages with and without rows, and counts each once', async () => {
    const { queues, relay } = open();
    await queues.send(wakes('1'));
    const discard = await relay(wakes('2', '3'));
    await queues.send(wakes('4'));
    const queued = queues.peek(group);

    expect(queued.map(({ message }) => message.key)).toEqual(['1', '2', '3', '4']);
    expect(await queues.depth('q')).toBe(4);
    await queues.remove([queued[0].id, queued[1].id]);
    expect(discard).not.toHaveBeenCalled();
    await queues.remove([queued[2].id, queued[3].id]);
    expect(discard).toHaveBeenCalledOnce();
    expect(queues.peek(group)).toEqual([]);
  });

  it('stores a long backlog, and the messages of a batch that cannot be relayed again', async () => {
    const { queues, relay } = open();
    expect(await relay(wakes('1'), false)).toHaveBeenCalledOnce();
    expect(await relay(wakes(...Array(5001).fill('2')))).toHaveBeenCalledOnce();
    expect(await queues.depth('q')).toBe(5002);
  });
});
