import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { App } from '../../model/app.ts';
import { BatonError } from '../../model/errors.ts';
import { compareWithLock, LOCK_FILE, type LockReport, parseLock } from './lock.ts';

export const UPDATE_LOCK = 'Run `baton check --update`, and commit the file.';

/**
 * Throws if stored events would no longer fit the app, or if another app could no longer read what is shared with it.
 * Without a lock in its folder, every event counts as new.
 */
export function checkSchemas(folder: string, app: App, { unshare = false } = {}): LockReport {
  const file = join(folder, LOCK_FILE);
  const lock = existsSync(file) ? parseLock(readFileSync(file)) : { format: 1 as const, events: {} };
  const report = compareWithLock(app, lock);
  const force = 'If none were ever stored, run `baton check --update --force`.';
  const refusals = [
    section('Stored events would no longer fit:', report.problems, force),
    section(
      'Workflow runs in flight would no longer fit:',
      report.breaksRuns,
      'Make the field optional or give it a default. If no such run is in flight, run `baton check --update --force`.',
    ),
    section('Other apps would break with the contracts that they have:', report.breaksReaders),
    section(
      'Other apps would lose events that they may rely on:',
      unshare ? [] : report.unshared,
      'If that is agreed, run `baton check --update --unshare`. An app hears of erasures only while a share names it, even one with `events: []`.',
    ),
  ].flat();
  if (refusals.length > 0) throw new BatonError('unsafe-schema', refusals.join('\n'));
  return report;
}

function section(title: string, problems: readonly string[], ...remedy: string[]): string[] {
  return problems.length === 0 ? [] : [title, ...problems.map((problem) => `  ${problem}`), ...remedy];
}
