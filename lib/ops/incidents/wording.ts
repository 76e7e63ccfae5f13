// The sentences that both the CLI and the console show about a decision on many incidents.
import type { BulkJob } from '../../core/incidents/index.ts';
import type { CausePreview } from './preview.ts';

const number = (count: number): string => count.toLocaleString('en');

/** One sentence for each distinct effect of discarding the incidents. */
export function effectsOf({ ids, examples }: CausePreview): string[] {
  const counts = new Map<string, number>();
  for (const { ifDiscarded = '' } of examples) counts.set(ifDiscarded, (counts.get(ifDiscarded) ?? 0) + 1);
  const effects = [...counts].map(
    ([effect, count]) => `For ${count === ids.length ? 'each' : `${number(count)} of them`}: ${effect}`,
  );
  const others = ids.length - examples.length;
  return others > 0
    ? [...effects, `The other ${number(others)} were not examined, and may differ.`]
    : effects;
}

/** Says how many incidents a job has resolved, and how many it left alone. */
export function reportOf({ params: { action }, done, total = 0, result }: BulkJob): string {
  const { alreadyResolved = 0, unknown = 0 } = result ?? {};
  const verb = action === 'retry' ? 'Retried' : 'Discarded';
  const share = done === total ? number(done) : `${number(done)} of ${number(total)}`;
  return [
    `${verb} ${share} ${total === 1 ? 'incident' : 'incidents'}.`,
    alreadyResolved > 0 && `Another decision had already resolved ${number(alreadyResolved)}.`,
    unknown > 0 && `${number(unknown)} of the ids named no incident of this cause.`,
  ]
    .filter(Boolean)
    .join(' ');
}
