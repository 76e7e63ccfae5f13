import Sqlite from 'libsql';
import { expect, it, onTestFinished, vi } from 'vitest';
import { notesApp } from '../../support/notes.ts';
import { run, tempFolder } from '../../support/run.ts';

it('answers 503 to /health for as long as the database cannot grow', async () => {
  const prepare = vi.spyOn(Sqlite.prototype, 'prepare');
  onTestFinished(() => prepare.mockRestore());
  const baton = await run(notesApp(), { data: tempFolder() });
  await baton.idle();
  const connection = prepare.mock.contexts.at(-1) as Sqlite.Database;

  // SQLite reports this limit as it does a full disk. It raises it to the pages in use.
  connection.exec('PRAGMA max_page_count = 1');
  expect(await baton.get('/health')).toMatchObject({
    status: 503,
    body: { detail: expect.stringContaining('full') },
  });

  connection.exec('PRAGMA max_page_count = 1000000');
  expect((await baton.get('/health')).status).toBe(200);
});
