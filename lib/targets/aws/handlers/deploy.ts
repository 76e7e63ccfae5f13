import type { CloudFormationCustomResourceEvent } from 'aws-lambda';
import { afterDeploy, beforeDeploy } from '../../../compose/deploy.ts';
import { startReconcile } from '../../../core/delivery/reconciling/reconcile.ts';
import { distinct } from '../../../core/ports/distinct.ts';
import { failureOf } from '../../../core/ports/error-text.ts';
import type { Deployment } from '../../../core/runtime/runtime.ts';
import { backOff } from '../../../core/store/items.ts';
import { assertNoHttpApi } from '../deploy/api-kind.ts';
import { stopExecutionsOnceDeleting } from '../deploy/machine-deletion.ts';
import { waitUntilDrained } from '../deploy/own-dead-letters.ts';
import { claimStage } from '../deploy/stage-owner.ts';
import { deadQueueName, nameOf, namingFromEnvironment } from '../naming.ts';
import { messageCounter } from '../queue-counts.ts';
import { assertChecked, recordHome } from '../restore/home.ts';
import { deploymentOf, type Handler, lambda, type Setup } from './lambda.ts';

/** The properties of the custom resources. */
export interface DeployProperties {
  readonly Step: 'before' | 'after' | 'reconcile' | 'drain';
  /** The domain whose stack a `drain` is in, or `platform`. */
  readonly Domain?: string;
  /** The path of the construct that deploys, if another construct could have the same stage by default. */
  readonly Owner?: string;
  /** Present if the options do not say which kind of API the stage has. */
  readonly Api?: 'default';
}

/** The properties of the custom resource that is deleted together with a state machine. */
export interface StopProperties {
  readonly Machine: string;
}

type Request = CloudFormationCustomResourceEvent<DeployProperties | StopProperties>;

/** CloudFormation accepts a response of up to 4,096 bytes. */
const REASON_BYTES = 2500;
const ANSWER_TRIES = 5;

export function create(setup: Omit<Setup, 'wiring'> & Pick<Deployment, 'neverStored'>): Handler<Request> {
  const deployment = { ...deploymentOf(setup), neverStored: setup.neverStored };
  const { runtime } = deployment;
  const naming = namingFromEnvironment();

  function drain(domain?: string): Promise<void> {
    // A subscriber that now shares a function had a queue of its own.
    const parts = [...setup.plan.functions, ...Object.values(setup.plan.wiring.subscribers)];
    const ids = distinct(parts.map(({ id }) => id)).filter((id) => id.startsWith(`${domain}.`));
    return waitUntilDrained(
      runtime.clock,
      messageCounter(naming),
      ids.map((id) => deadQueueName(naming, id)),
    );
  }

  async function stopMachine(machine: string): Promise<void> {
    const count = await stopExecutionsOnceDeleting(runtime, naming.machineArn + nameOf(naming, machine));
    if (count === 0) return;
    runtime.monitor.report('executions-stopped', { machine, count });
    // A run may have started on a dropped machine after the deploy's check. Reconciling opens an incident for it.
    if (!setup.plan.machines.some(({ id }) => id === machine))
      await startReconcile(runtime, {}, 'baton:deploy');
  }

  async function run({ RequestType, ResourceProperties: properties }: Request): Promise<void> {
    if ('Machine' in properties)
      return RequestType === 'Delete' ? stopMachine(properties.Machine) : undefined;
    if (RequestType === 'Delete') return;
    const { Step, Domain, Owner, Api } = properties;
    if (Api) await assertNoHttpApi(naming);
    if (Owner) await claimStage(runtime, Owner);
    if (Step === 'before') return assertChecked(runtime, naming.table).then(() => beforeDeploy(deployment));
    if (Step === 'drain') return drain(Domain);
    if (Step === 'after') return recordHome(runtime, naming.table).then(() => afterDeploy(deployment));
    await startReconcile(runtime, {}, 'baton:deploy');
  }

  async function answer(request: Request, outcome: { Status: string; Reason?: string }): Promise<void> {
    const { ResponseURL, StackId, RequestId, LogicalResourceId } = request;
    const PhysicalResourceId =
      'PhysicalResourceId' in request ? request.PhysicalResourceId : LogicalResourceId;
    // The body is sent as bytes, because the URL is signed for a request without a content type.
    const body = Buffer.from(
      JSON.stringify({ ...outcome, StackId, RequestId, LogicalResourceId, PhysicalResourceId }),
    );
    for (let tries = 1; tries <= ANSWER_TRIES; tries++) {
      const signal = AbortSignal.timeout(10_000);
      if ((await fetch(ResponseURL, { method: 'PUT', body, signal }).catch(() => undefined))?.ok) return;
      await backOff(runtime, tries + 4);
    }
    throw new Error('CloudFormation did not take the answer');
  }

  return lambda(async (request) => {
    const outcome = await run(request).then(
      () => ({ Status: 'SUCCESS' }),
      (error) => {
        const { name, stack } = failureOf(error);
        const message = String(error?.message ?? error);
        runtime.monitor.report('deploy-failed', { error: name, message, stack });
        return { Status: 'FAILED', Reason: Buffer.from(message).subarray(0, REASON_BYTES).toString() };
      },
    );
    await answer(request, outcome);
  });
}
