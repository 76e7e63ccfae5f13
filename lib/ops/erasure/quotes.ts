// Finds the values that an erasure will remove, while the logs still have them, and has them erased from the errors that
// quote them. A job's state holds no data, so each step reads those values again.

import type { EraserStep } from '../../core/erasure/index.ts';
import { eraseQuotes, hasIncidents, type IncidentsPosition, textsIn } from '../../core/incidents/index.ts';
import { commitOf, contentOf } from '../../core/log/index.ts';
import { type LogsState, located, nextCommits } from './logs.ts';
import { partsOf } from './messages.ts';
import type { Pass } from './pass.ts';

/** The incidents are read once for each group of the subject's commits. A group ends at either of these sizes. */
const GROUP = { pages: 100, texts: 2000 };

export interface QuotesState {
  /** Where the group starts. */
  readonly logs?: LogsState;
  readonly incidents?: IncidentsPosition;
}

interface Group {
  readonly from?: LogsState;
  readonly texts: readonly string[];
  readonly next?: LogsState;
}

const groups = new WeakMap<Pass, Group>();

export async function eraseQuotedValues(
  pass: Pass,
  given: QuotesState | undefined,
): Promise<EraserStep<QuotesState>> {
  const { runtime } = pass.deployment;
  if (!given && !(await hasIncidents(runtime))) return {};
  const { logs, incidents } = given ?? {};
  const known = groups.get(pass);
  const group = known && known.from === logs ? known : await readGroup(pass, logs);
  groups.set(pass, group);
  const { found, state } =
    group.texts.length > 0 ? await eraseQuotes(runtime, pass.erasure, group.texts, incidents) : {};
  return { found, state: state ? { logs, incidents: state } : group.next && { logs: group.next } };
}

async function readGroup(pass: Pass, from: LogsState | undefined): Promise<Group> {
  const texts = new Set<string>();
  let next = from;
  for (let pages = 0; pages < GROUP.pages && texts.size < GROUP.texts; pages++) {
    const page = await nextCommits(pass, next);
    next = page?.next();
    if (!page) break;
    for (const item of page.items) {
      const before = await contentOf(pass.deployment.runtime, commitOf(page.log, item));
      const after = located(page.log, () => pass.redact.content(before, page.log.key));
      const erased = [...after.events, ...after.sends].flatMap(partsOf);
      for (const [index, part] of [...before.events, ...before.sends].flatMap(partsOf).entries()) {
        const left = erased[index];
        if (left === part) continue;
        const kept = new Set(textsIn([left?.data, left?.caller]));
        for (const text of textsIn([part.data, part.caller])) if (!kept.has(text)) texts.add(text);
      }
    }
  }
  return { from, next, texts: [...texts] };
}
