// Deployed stages hold these items, so the keys are frozen. See docs/stored-format.md.

import type { RunName } from '../runs/names.ts';

/** Lists the inbox logs of all a run's holds, because the run itself names only its present one. */
export function holdsPartition({ workflow, id }: RunName): string {
  return `erasure#holds#${workflow}#${id}`;
}
