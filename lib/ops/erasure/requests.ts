import { type EraserStep, type Finding, rewriteRecord } from '../../core/erasure/index.ts';
import type { Publication } from '../../core/publish/index.ts';
import { itemsIn, partitions, recordOf } from '../../core/store/index.ts';
import { declaredOfKind } from '../../model/app.ts';
import { mapped, type Redactor } from './messages.ts';
import type { Pass } from './pass.ts';

/** Erases from the requests that are staged and not yet in their logs. There are few, so they need no index. */
export async function eraseRequests({
  deployment: { runtime, app },
  erasure,
  redact,
  listsAll,
}: Pass): Promise<EraserStep> {
  const found: Finding[] = [];
  for (const source of ['api', ...declaredOfKind(app, 'route').map(({ id }) => id)]) {
    for await (const item of itemsIn(runtime, partitions.requests(source))) {
      const parts = (await recordOf<Publication[]>(runtime, item)).value;
      const value = mapped(parts, (part) => erasedPart(redact, part));
      if (value === parts) continue;
      const entries = parts.flatMap(({ copies, letters = [], command }) => [
        ...copies.map(({ entry }) => entry),
        ...letters,
        ...(command ? [command] : []),
      ]);
      const data = entries
        .filter(redact.concerns)
        .map((entry) => (listsAll ? redact.exported(entry) : entry))
        .map(({ type, version, data }) => ({ type, version, data }));
      found.push({ place: 'staged requests', where: `${source} ${item.sk}`, data });
      if (!erasure.dryRun) await rewriteRecord(runtime, item, { value });
    }
  }
  return { found };
}

function erasedPart(redact: Redactor, part: Publication): Publication {
  const copies = mapped(part.copies, (copy) => {
    const entry = redact.entry(copy.entry, copy.log.key);
    return entry === copy.entry ? copy : { ...copy, entry };
  });
  const letters = part.letters && mapped(part.letters, redact.entry);
  const command = part.command && redact.entry(part.command);
  const isSame = copies === part.copies && letters === part.letters && command === part.command;
  return isSame ? part : { ...part, copies, letters, command };
}
