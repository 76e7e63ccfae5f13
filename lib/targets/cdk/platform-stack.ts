import { CfnOutput, Duration, Stack, type StackProps } from 'aws-cdk-lib';
import type { Dashboard } from 'aws-cdk-lib/aws-cloudwatch';
import { Rule, Schedule } from 'aws-cdk-lib/aws-events';
import { LambdaFunction as LambdaTarget } from 'aws-cdk-lib/aws-events-targets';
import { Effect, ManagedPolicy, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { Function as LambdaFunction } from 'aws-cdk-lib/aws-lambda';
import { StringParameter } from 'aws-cdk-lib/aws-ssm';
import { Construct } from 'constructs';
import { required } from '../../core/ports/required.ts';
import type { Route } from '../../http/route.ts';
import { apiUrlParameter, REST_STAGE } from '../aws/naming.ts';
import { cutPatternsFor, patternsFor } from './api/api-access.ts';
import { createHttpApi, createRestApi, type Gateway } from './api/gateways.ts';
import type { StageFunctions } from './functions/all-functions.ts';
import { createFunction } from './functions/function.ts';
import { allow, apiUrlStatements } from './functions/grants.ts';
import type { FunctionSpec } from './functions/specs.ts';
import { createDashboard } from './monitoring/dashboard.ts';
import { createStageAlarms } from './monitoring/stage-alarms.ts';
import { PERMISSIONS, type Permission } from './props.ts';
import { arn, departsFrom, type Stage } from './stage.ts';

/** The stack that is deployed last. It holds the API, the functions that belong to no domain, and the dashboard. */
export class PlatformStack extends Stack {
  readonly gateway: Gateway;
  readonly apiFunction: LambdaFunction;
  /** In an app without views or queries, this is `apiFunction`. */
  readonly viewsFunction: LambdaFunction;
  /** The functions that serve some routes with narrow grants, by id. `platform.me` serves the routes under `/me`. */
  readonly httpFunctions: Readonly<Record<string, LambdaFunction>>;
  /**
   * A policy for each class of routes, to attach to the roles of callers. There are none when tokens authorise callers.
   */
  readonly policies: Readonly<Partial<Record<Permission, ManagedPolicy>>>;
  /**
   * Returns the statements of such a policy. They allow the routes of one class, and reading the parameter that holds
   * the API's URL.
   */
  readonly statementsFor: (permission: Permission) => PolicyStatement[];
  readonly dashboard: Dashboard;

  /** @internal */
  constructor(
    scope: Construct,
    stage: Stage,
    { platform: specs, http }: StageFunctions,
    routes: readonly Route[],
    props: StackProps,
  ) {
    super(scope, 'platform', props);
    const { naming, options } = stage;
    const isHttp = options.api === 'http';
    const functionOf = (spec: FunctionSpec): LambdaFunction =>
      createFunction(new Construct(this, spec.id), stage, spec);
    this.apiFunction = functionOf(specs.api);
    this.viewsFunction = specs.viewsApi ? functionOf(specs.viewsApi) : this.apiFunction;
    this.httpFunctions = Object.fromEntries(http.map((spec) => [spec.id, functionOf(spec)]));
    const serverOf = ({ servedBy, readsViewsOnly }: Route): LambdaFunction => {
      if (servedBy) return required(this.httpFunctions[servedBy], `the function ${servedBy}`);
      return readsViewsOnly ? this.viewsFunction : this.apiFunction;
    };
    this.gateway = (isHttp ? createHttpApi : createRestApi)(this, stage, routes, serverOf, this.apiFunction);
    const { api, id, url } = this.gateway;
    new CfnOutput(this, 'ApiUrl', { value: url });
    new StringParameter(this, 'ApiUrlParameter', {
      parameterName: apiUrlParameter(naming),
      stringValue: url,
    });

    this.statementsFor = (permission) => {
      const actions = ['execute-api:Invoke'];
      const arnOf = (path: string): string =>
        arn('execute-api', `${id}/${isHttp ? '$default' : REST_STAGE}/${path}`);
      const denied = isHttp ? cutPatternsFor(routes, permission).map(arnOf) : [];
      return [
        ...allow(actions, patternsFor(routes, permission).map(arnOf)),
        ...(denied.length > 0
          ? [new PolicyStatement({ effect: Effect.DENY, actions, resources: denied })]
          : []),
        ...apiUrlStatements(naming),
      ];
    };
    const policyFor = (permission: Permission): ManagedPolicy => {
      const policy = new ManagedPolicy(this, `${permission}:policy`, {
        description: `May ${permission} through the API of ${naming.prefix}`,
        statements: this.statementsFor(permission),
      });
      departsFrom(policy, { IAM5: "Wildcards stand for the parameters of the class's own routes" });
      new CfnOutput(this, `${permission}PolicyArn`, { value: policy.managedPolicyArn });
      return policy;
    };
    this.policies = Object.fromEntries(
      options.serviceJwt ? [] : PERMISSIONS.map((name) => [name, policyFor(name)]),
    );

    const everyMinute = new Rule(this, 'EveryMinute', {
      schedule: Schedule.rate(Duration.minutes(1)),
      targets: [new LambdaTarget(functionOf(specs.metrics), { retryAttempts: 0 })],
    });
    const period = Duration.minutes(1);
    const serverErrors = api.metricServerError({ period });
    this.dashboard = createDashboard(this, stage, [
      api.metricCount({ period, statistic: 'Sum' }),
      api.metricClientError({ period }),
      serverErrors,
    ]);
    createStageAlarms(this, stage, serverErrors, everyMinute);
  }
}
