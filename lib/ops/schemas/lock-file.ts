import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { App } from '../../model/app.ts';
import { BatonError } from '../../model/errors.ts';
import { compareWithLock, LOCK_FILE, type LockReport, lockOf, parseLock } from './lock.ts';

export const UPDATE_LOCK = 'Run `baton check --update`, and commit the file.';

/** Throws if stored events would no longer fit the app. Without a lock in its folder, every event counts as new. */
export function checkSchemas(folder: string, app: App): LockReport {
  const file = join(folder, LOCK_FILE);
  const lock = existsSync(file) ? parseLock(readFileSync(file)) : lockOf({ ...app, messages: [] });
  const report = compareWithLock(app, lock);
  if (report.problems.length === 0) return report;
  const lines = report.problems.map((problem) => `\n  ${problem}`).join('');
  const force = 'If none were ever stored, run `baton check --update --force`.';
  throw new BatonError('unsafe-schema', `Stored events would no longer fit:${lines}\n${force}`);
}
