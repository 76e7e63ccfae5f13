// Notes in a run which fields have lost a quote, so that no step uses them unseen. See steps/placeholders.ts.

import { changedFields } from '../../../core/erasure/index.ts';
import { distinct } from '../../../core/ports/index.ts';
import { keyIn } from '../runs/names.ts';
import { inboxKey, type Versioned } from '../runs/stored-steps.ts';
import type { Task } from '../runs/stored-tasks.ts';
import { hasChanged, type Part, type RunDraft, type Visit } from './draft.ts';

/** Call it after all other changes to the draft. */
export function notePlaceholders({ replies }: Visit, { name, run, parts }: RunDraft): void {
  if (!run || run.value.expired) return;
  const placeholders = { ...run.value.placeholders };
  function note(kind: string, number: number | undefined, fields: readonly string[]): void {
    const { sk } = keyIn(name, kind, number);
    if (fields.length > 0) placeholders[sk] = distinct([...(placeholders[sk] ?? []), ...fields]);
  }

  for (const part of [...parts.values()].filter(hasChanged)) {
    const [kind = '', number] = part.item.sk.split('#');
    const step = number === undefined ? undefined : Number(number);
    if (kind === 'undo') note(kind, step, ['']);
    else note(kind === 'replies' || kind === 'task' ? 'step' : kind, step, fieldsIn(part, kind));
  }
  // An open step has no copy of its replies yet.
  for (const { record } of Object.values(run.value.open)) {
    const prefix = inboxKey(name, record.number).slice(0, -1);
    for (const [key, { fields }] of replies ?? [])
      if (key.startsWith(prefix)) note('step', record.number, fields);
  }
  run.value = { ...run.value, placeholders };
}

/** The fields that have changed in what the workflow's functions see of an item. */
function fieldsIn({ item, stored, value, body }: Part, kind: string): string[] {
  if (!['input', 'step', 'replies', 'task', 'result'].includes(kind)) return [];
  if (kind === 'step' && body !== item.body) return ['detail'];
  const [before, after] = [stored, value].map((one) =>
    kind === 'task' ? { answer: (one as Task).answer } : (one as Versioned | undefined)?.data,
  );
  return stored && value ? [...changedFields(before, after), ...changedFields(after, before)] : [];
}
