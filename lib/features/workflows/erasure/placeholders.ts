// Notes in a run which fields have got a placeholder, so that no step uses them unseen. See steps/placeholders.ts.

import { changedFields } from '../../../core/erasure/index.ts';
import { distinct } from '../../../core/ports/index.ts';
import { keyIn } from '../runs/names.ts';
import type { Run } from '../runs/stored.ts';
import { inboxKey, type ResultPage } from '../runs/stored-steps.ts';
import type { Task } from '../runs/stored-tasks.ts';
import { dataIn, hasChanged, type Part, type RunDraft, type Visit } from './draft.ts';

/** So that a run stays small. With more fields than this, the whole item counts as a placeholder. */
const MOST_FIELDS = 50;

/** Returns the very run that it was given if that has them all. */
export function withFields(
  run: Run,
  kind: string,
  number: number | undefined,
  fields: readonly string[],
): Run {
  const { sk } = keyIn(run, kind, number);
  const noted = run.placeholders?.[sk] ?? [];
  if (run.expired || noted.includes('') || fields.every((field) => noted.includes(field))) return run;
  const all = distinct([...noted, ...fields]);
  return { ...run, placeholders: { ...run.placeholders, [sk]: all.length > MOST_FIELDS ? [''] : all } };
}

export function noteFields(
  { run }: RunDraft,
  kind: string,
  number: number | undefined,
  fields: readonly string[],
): void {
  if (run) run.value = withFields(run.value, kind, number, fields);
}

/** Notes what has changed in an item, or else these of its fields. */
export function noteChanges(draft: RunDraft, part: Part, fields = fieldsIn(part)): void {
  noteFields(draft, ...notedAs(part), fields);
}

/** Whether this erasure has changed an item that has a placeholder. */
export function hasNewPlaceholder({ name, run }: RunDraft, part: Part): boolean {
  return hasChanged(part) && Boolean(run?.value.placeholders?.[keyIn(name, ...notedAs(part)).sk]);
}

/** A task and a page of replies count as their step. */
function notedAs({ item, stored }: Part): [kind: string, number: number | undefined] {
  const [kind = '', number] = item.sk.split('#');
  if (kind === 'replies') return ['step', (stored as ResultPage | undefined)?.step];
  return [kind === 'task' ? 'step' : kind, number === undefined ? undefined : Number(number)];
}

/** Notes all that another person's run has lost. Call it after all other changes to the draft. */
export function notePlaceholders({ replies }: Visit, draft: RunDraft): void {
  const { name, run, parts } = draft;
  if (!run || run.value.expired) return;
  run.value = { ...run.value, hasLostQuote: true };
  for (const part of [...parts.values()].filter(hasChanged)) noteChanges(draft, part);
  // An open step has no copy of its replies yet.
  for (const { record } of Object.values(run.value.open)) {
    const prefix = inboxKey(name, record.number).slice(0, -1);
    for (const [key, { fields }] of replies ?? [])
      if (key.startsWith(prefix)) noteFields(draft, 'step', record.number, fields);
  }
}

/** The fields that have changed in what the workflow's functions see of an item. */
function fieldsIn({ item, stored, value, body }: Part): readonly string[] {
  const [kind = ''] = item.sk.split('#');
  if (kind === 'undo') return [''];
  if (!['input', 'step', 'replies', 'task', 'result'].includes(kind)) return [];
  if (kind === 'step' && body !== item.body) return ['detail'];
  const [before, after] = [stored, value].map((one) =>
    kind === 'task' ? { answer: (one as Task).answer } : dataIn(one),
  );
  return stored && value ? [...changedFields(before, after), ...changedFields(after, before)] : [];
}
