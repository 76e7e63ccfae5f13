import { Annotations, type Stack, Tags } from 'aws-cdk-lib';
import type { ITable } from 'aws-cdk-lib/aws-dynamodb';
import type { IEventBus } from 'aws-cdk-lib/aws-events';
import type { IGrantable } from 'aws-cdk-lib/aws-iam';
import { Function as LambdaFunction } from 'aws-cdk-lib/aws-lambda';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import type { StateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import { Construct } from 'constructs';
import { planApp } from '../../compose/plan.ts';
import { routesOf } from '../../compose/routes.ts';
import { checkSubscriptions } from '../../core/planning/checks.ts';
import type { Wiring } from '../../core/runtime/plan.ts';
import { queueOf } from '../../core/runtime/queues.ts';
import type { App } from '../../model/app.ts';
import { BatonError } from '../../model/errors.ts';
import { checkSchemas, UPDATE_LOCK } from '../../ops/schemas/lock-file.ts';
import { loadProblems } from '../../toolchain/bundling/load-check.ts';
import { loadApp } from '../../toolchain/load-app.ts';
import { checkRoutes } from './api/api-access.ts';
import { checkedPrefix, checkIssuer, checkServiceAudience, checkStackNames } from './checks.ts';
import { connect, type ResourceAccess } from './connect.ts';
import type { CoreStack } from './core-stack.ts';
import { bundleFunctions, stageFunctions } from './functions/all-functions.ts';
import { variableProblems } from './functions/variables.ts';
import { checkNamesAreFree, inheritedProps } from './host.ts';
import { checkKey } from './key.ts';
import { checkOtherApps } from './other-apps.ts';
import type { PlatformStack } from './platform-stack.ts';
import type { BatonOptions, Permission } from './props.ts';
import { createStacks, domainsWithStacks } from './stacks.ts';
import { namingOf, type Stage } from './stage.ts';
import type { Worker } from './worker.ts';

/** The props of the `Baton` constructor, for an app that is already loaded. */
export interface BatonProps extends BatonOptions {
  /** The app, as `loadApp` returned it for `folder`. */
  readonly app: App;
}

/**
 * One stage of an app. It has a core stack, a stack for each domain and a platform stack, which are deployed in that
 * order. Make it with `Baton.load`.
 *
 * @example
 * ```ts
 * const cdk = new App();
 * await Baton.load(cdk, 'Shop', { folder: 'lambdas', name: 'shop', ...optionsFromContext(cdk) });
 * ```
 */
export class Baton extends Construct {
  /**
   * Imports the app's folder and makes its stacks. A CommonJS file need not await it, because CDK synthesizes once the
   * process has nothing left to do.
   */
  static async load(scope: Construct, id: string, options: BatonOptions): Promise<Baton> {
    let isLoading = true;
    const tooEarly = `The CDK app was synthesized while ${id} was still loading, so its stacks are missing. Wait for Baton.load before you call synth().`;
    scope.node.addValidation({ validate: () => (isLoading ? [tooEarly] : []) });
    const app = await loadApp(options.folder).finally(() => {
      isLoading = false;
    });
    return new Baton(scope, id, { ...options, app });
  }

  /** The stack with the data, the buses and the relay. */
  readonly core: CoreStack;
  /** The stack of each domain, by the domain's name. */
  readonly domains: Readonly<Record<string, Stack>>;
  /** The stack with the API and the dashboard. */
  readonly platform: PlatformStack;
  private readonly workers: ReadonlyMap<string, Worker>;
  private readonly wiring: Wiring;
  private readonly machines: ReadonlyMap<string, StateMachine>;

  constructor(scope: Construct, id: string, { app, ...options }: BatonProps) {
    super(scope, id);
    const prefix = checkedPrefix(options);
    const plan = planApp(app, options);
    this.wiring = plan.wiring;
    checkSubscriptions(app, plan);
    const { changes, forced } = checkSchemas(options.folder, app);
    const stackNames = domainsWithStacks(plan);
    checkStackNames(options, stackNames);
    const inherited = inheritedProps(scope, options);
    const { env } = inherited;
    const suffixed = [...stackNames, 'platform'].map((name) => `${prefix}-${name}`);
    checkNamesAreFree(this, [prefix, ...suffixed], inherited);
    if (options.encryptionKey) checkKey(options.encryptionKey, env?.region);
    checkServiceAudience(options, app);
    checkIssuer(app);
    checkOtherApps({ ...options, env }, app);
    const routes = routesOf({ app });
    checkRoutes(routes, !options.serviceJwt, options.api === 'http');
    const specs = stageFunctions(app, plan, forced);
    const bundles = bundleFunctions(options.folder, app, specs);
    const stage: Stage = { options, naming: namingOf(prefix, { ...options, env }), plan, bundles };
    try {
      const stacks = createStacks(this, stage, specs, routes, inherited);
      this.core = stacks.core;
      this.domains = stacks.domains;
      this.platform = stacks.platform;
      this.workers = stacks.workers;
      this.machines = stacks.machines;
    } finally {
      bundles.remove();
    }

    // The functions are test-loaded at synthesis, by when they also have the variables that the caller has added.
    const functions = this.node.findAll().filter((child) => child instanceof LambdaFunction);
    this.node.addValidation({
      validate: () => [...functions.flatMap(variableProblems), ...loadProblems(functions)],
    });
    if (changes.length > 0) {
      const warning = `The lock of the schemas lacks ${changes.length} of the app's events or changes, so a change that breaks them is refused only by the deploy. ${UPDATE_LOCK}`;
      Annotations.of(this.core).addWarningV2('baton:stale-lock', warning);
    }
    Tags.of(this).add('baton:stage', prefix);
  }

  /** Returns the function, queues and rules of a subscriber, by its id, such as `orders.payment`. Views may share them. */
  worker(id: string): Worker {
    return found(this.workers, queueOf(this.wiring, id), 'function');
  }

  /** Returns the state machine of a workflow, by the workflow's id. */
  machine(id: string): StateMachine {
    return found(this.machines, id, 'state machine');
  }

  /** The URL of the API, without a slash at its end. */
  get apiUrl(): string {
    return this.platform.gateway.url;
  }

  /** Lets a role, a user or a function call the routes of these classes. */
  grant({ grantPrincipal }: IGrantable, ...permissions: readonly Permission[]): void {
    for (const permission of permissions) {
      if (!this.platform.policies[permission])
        throw new BatonError(
          'invalid-options',
          `There is no IAM grant to ${permission}: with \`serviceJwt\`, a token's scopes decide`,
        );
      for (const statement of this.platform.statementsFor(permission))
        grantPrincipal.addToPrincipalPolicy(statement);
    }
  }

  /**
   * Lets the function with this id use a table or a bucket of your own, and puts the resource's name in an environment
   * variable.
   */
  connect(id: string, variable: string, resource: ITable | IBucket, access: ResourceAccess): void;
  /** Lets the function with this id put events on a bus of your own, and puts the bus's ARN in an environment variable. */
  connect(id: string, variable: string, resource: IEventBus, access: 'write'): void;
  connect(
    id: string,
    variable: string,
    resource: ITable | IBucket | IEventBus,
    access: ResourceAccess,
  ): void {
    connect(this.platform.httpFunctions[id] ?? this.worker(id).function, variable, resource, access);
  }
}

function found<T>(all: ReadonlyMap<string, T>, id: string, kind: string): T {
  const one = all.get(id);
  if (one) return one;
  throw new BatonError(
    'unknown-id',
    `The app has no ${kind} ${id}. It has: ${[...all.keys()].join(', ') || 'none'}`,
  );
}
