import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'libsql';
import { expect, it, onTestFinished } from 'vitest';
import { type Database, openDatabase } from '../../../lib/targets/embedded/database.ts';
import { seededRandom } from '../../../lib/testing/simulation/random.ts';
import { tempFolder } from '../../support/run.ts';

const PEOPLE = 1500;
const people = Array.from({ length: PEOPLE }, (_, n) => (n * 7919) % PEOPLE);

function open(folder: string, erases = true) {
  const database = openDatabase(folder, { erases });
  onTestFinished(database.close);
  return database;
}

/** Rows that keep changing their size move between pages. Each person is in a value and in a key. */
async function fill(database: Database, seed = 1) {
  const { next: random } = seededRandom(seed, 'faults');
  for (let round = 0; round < 3; round++)
    for (let from = 0; from < PEOPLE; from += 250)
      await database.transactLightly(() => {
        for (const n of people.slice(from, from + 250)) {
          const text = `secret-${n}-${'x'.repeat(random() ** 4 * 6000)}`;
          database.run(
            "INSERT INTO items VALUES (?, '', ?, NULL) ON CONFLICT DO UPDATE SET item = excluded.item",
            String(n),
            text,
          );
          database.run("INSERT OR IGNORE INTO index_entries VALUES (?, '', '', '')", text.slice(0, 80));
        }
      });
}

async function erase(database: Database, isErased: (n: number) => boolean) {
  await database.transactLightly(() => {
    for (const n of people.filter(isErased)) {
      database.run("UPDATE items SET item = 'erased' WHERE pk = ?", String(n));
      database.run('DELETE FROM index_entries WHERE partition GLOB ?', `secret-${n}-*`);
    }
  });
  database.removeOldBytes();
}

function peopleIn(folder: string) {
  const bytes = readdirSync(folder).map((file) => readFileSync(join(folder, file), 'latin1'));
  const found = [...bytes.join().matchAll(/secret-(\d+)-/g)].map(([, n]) => Number(n));
  return [...new Set(found)].sort((a, b) => a - b);
}

const isOdd = (n: number) => n % 2 === 1;
const EVEN = people.filter((n) => !isOdd(n)).sort((a, b) => a - b);

/** `VACUUM` counts as a change of the schema. */
const rewritesOf = (database: Database) => database.row('PRAGMA schema_version').schema_version;

it('removes old bytes again and again without writing the file anew, also after a restart', async () => {
  const folder = tempFolder();
  const first = open(folder);
  const rewrites = rewritesOf(first);
  await fill(first);
  await erase(first, isOdd);
  expect(peopleIn(folder)).toEqual(EVEN);
  await fill(first, 2);
  first.close();

  const second = open(folder);
  await erase(second, isOdd);
  expect(peopleIn(folder)).toEqual(EVEN);
  await erase(second, () => true);
  expect(peopleIn(folder)).toEqual([]);
  expect(rewritesOf(second)).toBe(rewrites);
  expect(second.rows('PRAGMA integrity_check')).toEqual([{ integrity_check: 'ok' }]);
});

it.each(['a crash', 'a failed write', 'a run without `personal`'])(
  'writes the file anew once after %s',
  async (cause) => {
    let folder = tempFolder();
    open(folder).close();
    let database = open(folder, cause !== 'a run without `personal`');
    await fill(database);
    if (cause === 'a failed write') {
      await expect(database.transact(() => database.run('INSERT INTO missing VALUES (1)'))).rejects.toThrow();
    } else if (cause === 'a crash') {
      const copy = tempFolder();
      cpSync(folder, copy, { recursive: true });
      folder = copy;
      database = open(folder);
    } else {
      expect(database.row('PRAGMA secure_delete').secure_delete).toBe(0);
      database.close();
      database = open(folder);
    }
    const rewrites = rewritesOf(database);

    await erase(database, isOdd);
    expect(peopleIn(folder)).toEqual(EVEN);
    await erase(database, () => true);
    expect(peopleIn(folder)).toEqual([]);
    expect(rewritesOf(database)).toBe(rewrites + 1);
    expect(database.rows('PRAGMA integrity_check')).toEqual([{ integrity_check: 'ok' }]);
  },
);

it.each(['stopped', 'running'])(
  'removes the copies that the VACUUM of another program has made while the store was %s',
  async (state) => {
    const folder = tempFolder();
    let database = open(folder);
    await database.transactLightly(() => {
      for (const n of people) {
        database.run("INSERT INTO items VALUES (?, '', ?, NULL)", String(n), `secret-${n}-`);
        database.run("INSERT INTO index_entries VALUES (?, '', '', '')", `secret-${n}-`);
      }
    });
    if (state === 'stopped') database.close();
    else database.removeOldBytes();
    const other = new Sqlite(join(folder, 'baton.db'));
    other.exec('VACUUM; PRAGMA wal_checkpoint(TRUNCATE)');
    other.close();
    if (state === 'stopped') database = open(folder);

    // Each person has two rows, so a third copy is one that the VACUUM has left behind.
    const bytes = readFileSync(join(folder, 'baton.db'), 'latin1');
    const copied = people.filter((n) => bytes.split(`secret-${n}-`).length > 3).slice(0, 3);
    expect(copied).toHaveLength(3);
    await erase(database, (n) => copied.includes(n));
    expect(peopleIn(folder).filter((n) => copied.includes(n))).toEqual([]);
  },
);
