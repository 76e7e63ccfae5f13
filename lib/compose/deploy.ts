import { checkMarks } from '../core/delivery/index.ts';
import { checkDeploy, finishDeploy, startDeploy } from '../core/deploy/index.ts';
import type { Deployment } from '../core/runtime/index.ts';
import { checkIndex, deployErasure } from '../ops/erasure/index.ts';
import { recordSchemas, schemaProblems } from '../ops/schemas/index.ts';
import {
  clockSteps,
  deployChecks,
  deploySteps,
  earlyDeploySteps,
  partsIn,
  replaceableKinds,
} from './features.ts';

/** Runs before any function is changed, and throws if the new app would lose or repeat something. */
export async function beforeDeploy(deployment: Deployment): Promise<void> {
  const problems = await Promise.all(
    [schemaProblems, ...partsIn(deployChecks)].map((check) => check(deployment)),
  );
  await checkDeploy(deployment, problems.flat(), replaceableKinds);
  await startDeploy(deployment);
  for (const step of earlyDeploySteps) await step(deployment);
}

/** Runs once every function, queue and rule is live. Running it again changes nothing. */
export function afterDeploy(deployment: Deployment): Promise<void> {
  return finishDeploy(deployment, [checkMarks, recordSchemas, ...partsIn(deploySteps), deployErasure]);
}

export async function afterClockStep(deployment: Deployment): Promise<void> {
  for (const step of [...clockSteps, checkIndex, checkMarks]) await step(deployment);
}
