import * as rest from 'aws-cdk-lib/aws-apigateway';
import * as http from 'aws-cdk-lib/aws-apigatewayv2';
import { HttpIamAuthorizer, HttpJwtAuthorizer } from 'aws-cdk-lib/aws-apigatewayv2-authorizers';
import { HttpLambdaIntegration } from 'aws-cdk-lib/aws-apigatewayv2-integrations';
import type { Function as LambdaFunction } from 'aws-cdk-lib/aws-lambda';
import type { Construct } from 'constructs';
import { required } from '../../../core/ports/required.ts';
import { DEFAULT_THROTTLE } from '../../../http/limits.ts';
import { keysOf } from '../../../http/path.ts';
import type { Route } from '../../../http/route.ts';
import { BatonError } from '../../../model/errors.ts';
import { ACCESS_LOG_VARIABLE, CATCH_ALL, TRUST_PATHS_VARIABLE } from '../../aws/gateway.ts';
import { REST_STAGE } from '../../aws/naming.ts';
import { arn, departsFrom, logGroupName, type Stage } from '../stage.ts';
import { caughtRestRoutes, caughtRoutes, needsPermission } from './api-access.ts';

/** The stage's API Gateway. */
export interface Gateway {
  readonly api: http.HttpApi | rest.RestApi;
  readonly id: string;
  /** The URL of the API, without a slash at its end. */
  readonly url: string;
}

type Create = (
  scope: Construct,
  stage: Stage,
  routes: readonly Route[],
  functionOf: (route: Route) => LambdaFunction,
  apiFunction: LambdaFunction,
) => Gateway;

const SIGNED = { APIG4: 'The route checks a signature or a token itself' };
const NO_ACCESS_LOG = 'The option `accessLog` is off';

/** Another company's server does not confirm its paths, so its calls would be refused with nobody there to see it. */
function checkWebhooks({ options }: Stage, routes: readonly Route[]): void {
  const route = routes.find((one) => one.access === 'signed' && one.paramsAreKeys && keysOf(one).length > 0);
  if (!route || options.trustPaths !== undefined) return;
  throw new BatonError(
    'invalid-options',
    `${route.method} ${route.path} has \`verify\` and a key in its path, which the HTTP API can turn into another key. Set trustPaths: true, if no key ever holds % or ?. Or set trustPaths: false, and give the sender a URL with \`pathEnd\`. Or set api: 'rest', which keeps paths as they are, but has another URL.`,
  );
}

/** A line names the route and not the path, which holds keys. It has no header, address or caller either. */
function accessLogOf({ naming }: Stage, route: string): { destinationArn: string; format: string } {
  const fields = {
    what: 'request',
    id: '$context.requestId',
    method: '$context.httpMethod',
    route,
    status: '$context.status',
    ms: '$context.responseLatency',
    error: '$context.error.responseType',
  };
  return { destinationArn: arn('logs', `log-group:${logGroupName(naming)}`), format: JSON.stringify(fields) };
}

/** One permission for each function. One for each route would outgrow the function's policy. */
const forWholeApi = { scopePermissionToRoute: false, scopePermissionToMethod: false };

export const createHttpApi: Create = (scope, stage, routes, functionOf, apiFunction) => {
  checkWebhooks(stage, routes);
  const { naming, options } = stage;
  const { serviceJwt: jwt, throttle = DEFAULT_THROTTLE, accessLog = true } = options;
  const api = new http.HttpApi(scope, 'HttpApi', { apiName: naming.prefix });
  // HttpApi has no options for its default stage, and a stage of our own would replace that of a deployed API.
  const deployed = api.defaultStage?.node.defaultChild as http.CfnStage;
  deployed.defaultRouteSettings = {
    throttlingRateLimit: throttle.rateLimit,
    throttlingBurstLimit: throttle.burstLimit,
  };
  if (accessLog) deployed.accessLogSettings = accessLogOf(stage, '$context.routeKey');
  else departsFrom(api, { APIG1: NO_ACCESS_LOG });
  const authorizer = jwt
    ? new HttpJwtAuthorizer('Jwt', jwt.issuer, { jwtAudience: [...jwt.audience] })
    : new HttpIamAuthorizer();
  const integrations = new Map(
    routes.map(functionOf).map((fn) => [fn, new HttpLambdaIntegration('Integration', fn, forWholeApi)]),
  );
  if (options.trustPaths)
    for (const fn of integrations.keys()) fn.addEnvironment(TRUST_PATHS_VARIABLE, 'true');
  // A token's scope is checked by route, so with tokens each route stays apart.
  const caught = jwt ? [] : caughtRoutes(routes, (route) => functionOf(route) === apiFunction);
  if (caught.length > 0) {
    const integration = required(integrations.get(apiFunction), "the API's function");
    api.addRoutes({ path: CATCH_ALL.path, methods: [http.HttpMethod.ANY], integration, authorizer });
  }
  for (const route of routes.filter((one) => !caught.includes(one))) {
    const { method, access } = route;
    const [made] = api.addRoutes({
      path: `/${partsOf(route).join('/')}`,
      methods: [http.HttpMethod[method]],
      integration: required(integrations.get(functionOf(route)), `the function of ${route.path}`),
      ...(needsPermission(access) && {
        authorizer,
        authorizationScopes: jwt && [jwt.scopes?.[access] ?? `baton/${access}`],
      }),
    });
    if (made && !needsPermission(access)) departsFrom(made, SIGNED);
  }
  return { api, id: api.apiId, url: api.apiEndpoint };
};

export const createRestApi: Create = (scope, stage, routes, functionOf, apiFunction) => {
  const { naming, options } = stage;
  const { throttle = DEFAULT_THROTTLE, accessLog = true } = options;
  const api = new rest.RestApi(scope, 'RestApi', {
    restApiName: naming.prefix,
    endpointTypes: [rest.EndpointType.REGIONAL],
    cloudWatchRole: false,
    deployOptions: {
      stageName: REST_STAGE,
      tracingEnabled: options.tracing,
      throttlingRateLimit: throttle.rateLimit,
      throttlingBurstLimit: throttle.burstLimit,
    },
    // API Gateway decodes a request of any other type as UTF-8, and leaves an answer to any other `Accept` in base64.
    binaryMediaTypes: ['*/*'],
  });
  api.node.tryRemoveChild('Endpoint');
  const deployed = api.deploymentStage.node.defaultChild as rest.CfnStage;
  // A REST API can log only through a role that the whole account shares, which no single stage may own.
  if (accessLog === 'gateway') deployed.accessLogSetting = accessLogOf(stage, '$context.resourcePath');
  else departsFrom(api, { APIG1: accessLog ? 'The functions write the access log' : NO_ACCESS_LOG });
  if (accessLog === true)
    for (const fn of new Set(routes.map(functionOf))) fn.addEnvironment(ACCESS_LOG_VARIABLE, 'true');
  departsFrom(api, {
    APIG2: "The function validates each request against the app's schemas",
    APIG3: 'Routes need a signature. A web ACL can be attached to the stage.',
    APIG6: 'The function logs each request that fails',
    COG4: 'Callers are authorised by IAM',
  });
  const add = (
    route: Pick<Route, 'path'> & { method: string },
    fn: LambdaFunction,
    isSigned: boolean,
  ): void => {
    const method = partsOf(route)
      .reduce((parent, part) => parent.getResource(part) ?? parent.addResource(part), api.root)
      .addMethod(route.method, new rest.LambdaIntegration(fn, forWholeApi), {
        authorizationType: isSigned ? rest.AuthorizationType.NONE : rest.AuthorizationType.IAM,
      });
    if (isSigned) departsFrom(method, SIGNED);
  };
  const caught = caughtRestRoutes(routes, (route) => functionOf(route) === apiFunction);
  add(CATCH_ALL, apiFunction, false);
  for (const route of routes.filter((one) => !caught.includes(one)))
    add(route, functionOf(route), !needsPermission(route.access));
  return { api, id: api.restApiId, url: api.url.slice(0, -1) };
};

/** API Gateway refuses two names for one parameter, even while a deploy renames it, so each is named by its depth. */
function partsOf({ path }: Pick<Route, 'path'>): string[] {
  return path
    .split('/')
    .slice(1)
    .map((part, depth) => part.replace(/^\{\w+/, `{p${depth}`));
}
