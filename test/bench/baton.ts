import { join } from 'node:path';
import { planApp } from '../../lib/compose/plan.ts';
import { concernsRelay } from '../../lib/core/delivery/waking/relay.ts';
import { itemOf } from '../../lib/targets/aws/attributes.ts';
import { platformSpecs, workerSpec } from '../../lib/targets/cdk/functions/specs.ts';
import { bundle } from '../../lib/toolchain/bundling/bundle.ts';
import { loadApp } from '../../lib/toolchain/load-app.ts';
import { type Code, startLambda } from './lambda.ts';

/** An app's real bundles, as `cdk synth` builds them. */
export async function buildBaton(folder: string, fanOut: 'bus' | 'direct') {
  const app = await loadApp(folder);
  const plan = planApp(app, { fanOut });
  const { relay, api, deploy } = platformSpecs(app, plan);
  const specs = [relay, api, deploy, ...plan.functions.map((fn) => workerSpec(plan, fn))];
  const bundles = bundle(folder, specs, []);
  const codeOf = (id: string): Code => ({
    name: id,
    file: join(bundles.folderOf(id), 'index.mjs'),
    memoryMb: specs.find((spec) => spec.id === id).settings.memoryMb ?? 512,
  });
  return { app, plan, codeOf, remove: bundles.remove };
}

/** What the stream's filter would pass to the relay since it was last asked. */
export const takeChanges = (aws) => aws.changes.splice(0).filter((item) => concernsRelay(itemOf(item)));

/** Runs the deploy's last step, which registers the subscribers. */
export async function deployBaton(aws, { codeOf }) {
  const lambda = await startLambda(aws, codeOf('platform.deploy'));
  const ResourceProperties = { Step: 'after' };
  await lambda.invoke({
    RequestType: 'Update',
    ResourceProperties,
    ResponseURL: `${aws.url}/deployed`,
  });
  await lambda.stop();
  const answer = JSON.parse(aws.blobs.get('/deployed'));
  if (answer.Status !== 'SUCCESS') throw new Error(answer.Reason);
  takeChanges(aws);
}
