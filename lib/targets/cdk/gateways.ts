import * as rest from 'aws-cdk-lib/aws-apigateway';
import * as http from 'aws-cdk-lib/aws-apigatewayv2';
import { HttpIamAuthorizer, HttpJwtAuthorizer } from 'aws-cdk-lib/aws-apigatewayv2-authorizers';
import { HttpLambdaIntegration } from 'aws-cdk-lib/aws-apigatewayv2-integrations';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { Construct } from 'constructs';
import { required } from '../../core/ports/required.ts';
import type { Route } from '../../http/route.ts';
import { needsPermission } from './api-access.ts';
import { departsFrom, type Stage } from './stage.ts';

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
  functionOf: (route: Route) => IFunction,
) => Gateway;

export const REST_STAGE = 'api';

const SIGNED = { APIG4: 'The route checks a signature or a token itself' };
const NO_ACCESS_LOG = 'Paths hold keys, and a line for each request costs half as much again as the request';

/** One permission for each function. One for each route would outgrow the function's policy. */
const forWholeApi = { scopePermissionToRoute: false, scopePermissionToMethod: false };

export const createHttpApi: Create = (
  scope,
  { naming, options: { serviceJwt: jwt } },
  routes,
  functionOf,
) => {
  const api = new http.HttpApi(scope, 'HttpApi', { apiName: naming.prefix });
  departsFrom(api, { APIG1: NO_ACCESS_LOG });
  const authorizer = jwt
    ? new HttpJwtAuthorizer('Jwt', jwt.issuer, { jwtAudience: [...jwt.audience] })
    : new HttpIamAuthorizer();
  const integrations = new Map(
    routes.map(functionOf).map((fn) => [fn, new HttpLambdaIntegration('Integration', fn, forWholeApi)]),
  );
  for (const route of routes) {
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

export const createRestApi: Create = (scope, { naming, options }, routes, functionOf) => {
  const api = new rest.RestApi(scope, 'RestApi', {
    restApiName: naming.prefix,
    endpointTypes: [rest.EndpointType.REGIONAL],
    cloudWatchRole: false,
    deployOptions: { stageName: REST_STAGE, tracingEnabled: options.tracing },
    // API Gateway decodes any other body as UTF-8. JSON is not listed, because 5 MB in base64 exceeds Lambda's 6 MB.
    binaryMediaTypes: [
      'text/*',
      'multipart/*',
      'application/octet-stream',
      'application/vnd.ms-excel',
      'application/xml',
    ],
  });
  api.node.tryRemoveChild('Endpoint');
  departsFrom(api, {
    APIG1: NO_ACCESS_LOG,
    APIG2: "The function validates each request against the app's schemas",
    APIG3: 'Routes need a signature. A web ACL can be attached to the stage.',
    APIG6: 'The function logs each request that fails',
    COG4: 'Callers are authorised by IAM',
  });
  for (const route of routes) {
    const isSigned = !needsPermission(route.access);
    const method = partsOf(route)
      .reduce((parent, part) => parent.getResource(part) ?? parent.addResource(part), api.root)
      .addMethod(route.method, new rest.LambdaIntegration(functionOf(route), forWholeApi), {
        authorizationType: isSigned ? rest.AuthorizationType.NONE : rest.AuthorizationType.IAM,
      });
    if (isSigned) departsFrom(method, SIGNED);
  }
  return { api, id: api.restApiId, url: api.url.slice(0, -1) };
};

/** API Gateway refuses two names for one parameter, even while a deploy renames it, so each is named by its depth. */
function partsOf({ path }: Route): string[] {
  return path
    .split('/')
    .slice(1)
    .map((part, depth) => part.replace(/^\{\w+/, `{p${depth}`));
}
