import type { ItemKey, Ports } from '../../../core/ports/ports.ts';
import { updateRecord } from '../../../core/store/records.ts';
import { BatonError } from '../../../model/errors.ts';

const ownerKey: ItemKey = { pk: 'registry#deploy', sk: 'owner' };

/** Records which construct of a CDK app deploys the default stage, and refuses any other. */
export async function claimStage(ports: Ports, path: string): Promise<void> {
  const owner = await updateRecord<{ path: string }>(ports, ownerKey, (stored) =>
    stored ? undefined : { path },
  );
  if (!owner || owner.path === path) return;
  throw new BatonError(
    'invalid-options',
    `${path} would deploy over the stage of ${owner.path}, since neither gives the option \`stage\`. Give ${path} a stage of its own. If it is the same deployment under a new name, give it \`stage: 'dev'\`.`,
  );
}
