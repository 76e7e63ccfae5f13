import {
  CfnIntegration,
  CfnIntegrationResponse,
  CfnRoute,
  CfnRouteResponse,
  WebSocketApi,
  WebSocketStage,
} from 'aws-cdk-lib/aws-apigatewayv2';
import { WebSocketLambdaIntegration } from 'aws-cdk-lib/aws-apigatewayv2-integrations';
import type { Function as LambdaFunction } from 'aws-cdk-lib/aws-lambda';
import { Construct } from 'constructs';
import type { SocketNeeds } from '../../../compose/socket.ts';
import { required } from '../../../core/ports/required.ts';
import { PONG } from '../../../core/ports/sockets.ts';
import type { Plan } from '../../../core/runtime/plan.ts';
import { SOCKET_FUNCTION, SOCKET_URL_VARIABLE } from '../../aws/naming.ts';
import { createFunction } from '../functions/function.ts';
import { allow } from '../functions/grants.ts';
import type { FunctionSpec } from '../functions/specs.ts';
import { arn, departsFrom, type Stage } from '../stage.ts';

const STAGE = 'live';

/** Frames a second on each route. A flood must not use up the account's quota, which the HTTP API shares. */
const THROTTLE = { rateLimit: 2000, burstLimit: 2000 };

/** The function that answers clients' frames. It checks tokens, so it has the network and the variables of /me. */
export function socketSpec(
  { wiring }: Plan,
  needs: SocketNeeds,
  http: readonly FunctionSpec[],
): FunctionSpec {
  const { files, grants } = needs;
  const me = required(
    http.find(({ id }) => id === needs.me),
    'the function of /me',
  );
  const { environment, vpc } = me.settings;
  return {
    id: SOCKET_FUNCTION,
    handler: 'socket',
    description: 'Signs in the connections of live views, and records what they watch',
    files,
    eager: ['sockets'],
    data: { wiring: { fanOut: wiring.fanOut, domains: [], events: {}, commands: {}, subscribers: {} } },
    grants: { ...grants, environment: me.grants.environment },
    settings: { environment, vpc },
    seconds: 29,
  };
}

interface Others {
  /** It sends changes to connections. */
  readonly notifier: LambdaFunction;
  /** It tells clients the URL. */
  readonly me: LambdaFunction;
}

/** The WebSocket API of live views, with its function. */
export function createSocketApi(
  parent: Construct,
  stage: Stage,
  spec: FunctionSpec,
  { notifier, me }: Others,
): void {
  const scope = new Construct(parent, spec.id);
  const server = createFunction(scope, stage, spec);
  const api = new WebSocketApi(scope, 'Api', {
    apiName: `${stage.naming.prefix}-${STAGE}`,
    routeSelectionExpression: '$request.body.type',
  });
  // An integration lets the gateway invoke the function for its first route only, so each route has its own.
  for (const name of ['connect', 'disconnect', 'default'])
    api.addRoute(`$${name}`, { integration: new WebSocketLambdaIntegration(name, server) });
  answerPings(scope, api);
  new WebSocketStage(scope, 'Stage', {
    webSocketApi: api,
    stageName: STAGE,
    autoDeploy: true,
    throttle: THROTTLE,
  });
  departsFrom(scope, {
    APIG1: 'The function logs each frame that fails, and a line for each ping would cost more than the ping',
    APIG4: 'A browser cannot give a socket a header, so the token is in the first frame',
  });

  for (const fn of [server, notifier, me])
    fn.addEnvironment(SOCKET_URL_VARIABLE, `${api.apiEndpoint}/${STAGE}`);
  const connections = ['POST', 'DELETE'].map((method) =>
    arn('execute-api', `${api.apiId}/${STAGE}/${method}/@connections/*`),
  );
  for (const fn of [server, notifier])
    for (const statement of allow(['execute-api:ManageConnections'], connections))
      fn.grantPrincipal.addToPrincipalPolicy(statement);
}

/** The gateway answers a ping from a template, so an idle connection runs no function. */
function answerPings(scope: Construct, { apiId }: WebSocketApi): void {
  const integration = new CfnIntegration(scope, 'Ping', {
    apiId,
    integrationType: 'MOCK',
    templateSelectionExpression: '\\$default',
    requestTemplates: { $default: '{"statusCode":200}' },
  });
  new CfnIntegrationResponse(scope, 'Pong', {
    apiId,
    integrationId: integration.ref,
    integrationResponseKey: '$default',
    templateSelectionExpression: '\\$default',
    responseTemplates: { $default: PONG },
  });
  const route = new CfnRoute(scope, 'PingRoute', {
    apiId,
    routeKey: 'ping',
    routeResponseSelectionExpression: '$default',
    target: `integrations/${integration.ref}`,
  });
  new CfnRouteResponse(scope, 'PingRouteResponse', {
    apiId,
    routeId: route.ref,
    routeResponseKey: '$default',
  });
}
