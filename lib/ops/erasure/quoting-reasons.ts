// An import brings no incidents, so the reasons of imported corrections have a list of their own.

import { type Correction, cursorOfPartition } from '../../core/delivery/index.ts';
import {
  type EraserStep,
  type Finding,
  IMPORTED_REASONS,
  replaceRecord,
  valuesOf,
} from '../../core/erasure/index.ts';
import { lookupAfter, recordOf } from '../../core/store/index.ts';
import { othersIn } from './own-values.ts';
import type { Pass } from './pass.ts';

const PAGE = 100;

export async function eraseImportedReasons(
  pass: Pass,
  after: string | undefined,
): Promise<EraserStep<string>> {
  const { deployment, erasure } = pass;
  const { runtime } = deployment;
  const quotes = await erasure.notes.quotes();
  if (!quotes) return {};
  const page = await lookupAfter(runtime, IMPORTED_REASONS, { after, limit: PAGE });
  const found: Finding[] = [];
  for (const item of await runtime.store.getMany(page.items.map(({ pk, sk }) => ({ pk, sk })))) {
    if (!item) continue;
    const { value } = await recordOf<Correction>(runtime, item);
    if (!value.reason || quotes.fromText(value.reason) === value.reason) continue;
    const { subscriber, ...log } = cursorOfPartition(item.pk);
    const { values } = await othersIn(pass, log);
    const { replacement, erasedFor } = value;
    const reason = quotes.fromText(value.reason, [
      ...values,
      ...(erasedFor ? [] : valuesOf(replacement?.data)),
    ]);
    if (reason === value.reason) continue;
    if (!erasure.dryRun) await replaceRecord(runtime, item, { ...value, reason });
    found.push({
      place: 'quotes',
      where: `${log.stream}/${log.key} at ${value.position}, for ${subscriber}`,
    });
  }
  return { found, state: page.more ? (page.items.at(-1)?.sort ?? after) : undefined };
}
