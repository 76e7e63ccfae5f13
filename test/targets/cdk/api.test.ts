import { describe, expect, it } from 'vitest';
import { routesOf } from '../../../lib/compose/routes.ts';
import { shapeOf } from '../../../lib/targets/aws/gateway.ts';
import { caughtRoutes, checkRoutes } from '../../../lib/targets/cdk/api/api-access.ts';
import { ACCOUNT, allows, smallApp, synth } from './synth.ts';
import { withView } from './with-view.ts';

const routes = routesOf({ app: smallApp });
const expected = (pick) => Object.fromEntries(routes.map((route) => [shapeOf(route), pick(route)]));
const synthHttp = (options) => synth({ api: 'http', trustPaths: false, ...options });
const http = synthHttp({ app: withView(smallApp) });
const rest = synth({ app: withView(smallApp) });

function httpRoutes({ all }, pick) {
  const entries = all('ApiGatewayV2::Route').map((route) => {
    const [method, path] = route.RouteKey.split(' ');
    return [shapeOf({ method, path }), pick(route)];
  });
  const { 'ANY /{}': caught, ...own } = Object.fromEntries(entries);
  return { ...expected(() => caught), ...own };
}

const byIam = expected(({ access }) => (access === 'signed' ? 'NONE' : 'AWS_IAM'));

it('no route is open but one that checks a signature', () => {
  expect(httpRoutes(http, ({ AuthorizationType }) => AuthorizationType)).toEqual(byIam);
  expect(Object.keys(byIam).filter((shape) => byIam[shape] === 'NONE')).toEqual(['POST /hooks/{}']);
});

it('a route that only reads views goes to the function that cannot write', () => {
  const functionOf = ({ Target }) =>
    http.resources.find(({ id }) => Target.endsWith(`/${id}`)).IntegrationUri;
  expect(httpRoutes(http, functionOf)).toEqual(
    expected(
      ({ readsViewsOnly, servedBy = readsViewsOnly ? 'platform.views-api' : 'platform.api' }) =>
        http.fn(servedBy.replace('.', '_')).id,
    ),
  );
});

it("a route's parameters are named by their depth, so that renaming one replaces nothing", () => {
  const keys = http.all('ApiGatewayV2::Route').map(({ RouteKey }) => RouteKey);
  expect(keys).toEqual(expect.arrayContaining(['POST /hooks/{p1}', 'GET /views/{p1}/{p2+}']));
});

it('the HTTP API has a throttle, and an access log that names no key and no caller', () => {
  const [{ DefaultRouteSettings, AccessLogSettings }] = http.all('ApiGatewayV2::Stage');
  expect(DefaultRouteSettings).toEqual({ ThrottlingRateLimit: 1000, ThrottlingBurstLimit: 500 });
  expect(AccessLogSettings.DestinationArn).toMatch(/:log-group:\/baton\/baton-dev$/);
  expect(AccessLogSettings.Format.match(/(?<=\$context\.)[\w.]+/g)).toEqual([
    'requestId',
    'httpMethod',
    'routeKey',
    'status',
    'responseLatency',
    'error.responseType',
  ]);
});

it('a webhook with a key in its path needs a decision about paths', () => {
  expect(() => synthHttp({ trustPaths: undefined })).toThrow('POST /hooks/{sender} has `verify` and a key');
});

it('the functions trust paths only when they are told to', () => {
  const trusts = ({ fn }) => fn('platform_routes').Environment.Variables.BATON_TRUST_PATHS;
  expect([http, synthHttp({ trustPaths: true })].map(trusts)).toEqual([undefined, 'true']);
});

it.each([
  ['/things/{id}', true],
  ['/{page}', false],
  ['/topics/{name}/{part}', false],
])("beside the app's route GET %s, Baton's routes share the catch-all route: %s", (path, shared) => {
  const own = { method: 'GET', path, access: 'signed', servedBy: 'platform.routes' };
  const caught = caughtRoutes([...routes, own], ({ servedBy }) => !servedBy);
  expect(caught.length > 50).toBe(shared);
});

it('more routes than an IAM policy holds are refused', () => {
  const many = Array.from({ length: 70 }, (_, n) => ({ method: 'POST', path: `/in${n}`, access: 'publish' }));
  expect(() => checkRoutes(many, true)).toThrow('The 70 routes of the class publish are past');
  expect(() => checkRoutes(many, false)).not.toThrow();
});

describe('the REST API, which is the default', () => {
  const resources = rest.all('ApiGateway::Resource');
  const pathOf = (id) => {
    const found = resources.find((resource) => resource.id === id);
    return found ? `${pathOf(found.ParentId)}/${found.PathPart}` : '';
  };
  const rootOf = (shape) => shape.split('/')[1];
  const { 'ANY /{}': caught, ...own } = Object.fromEntries(
    rest
      .all('ApiGateway::Method')
      .map((method) => [shapeOf({ method: method.HttpMethod, path: pathOf(method.ResourceId) }), method]),
  );
  /** A request reaches the catch-all route only if no resource has its first part. */
  const restRoutes = (pick) =>
    expected((route) =>
      pick(Object.keys(own).map(rootOf).includes(rootOf(route.path)) ? own[shapeOf(route)] : caught),
    );

  it('authorises each route as the HTTP API does, and gives it to the same function', () => {
    expect(restRoutes(({ AuthorizationType }) => AuthorizationType)).toEqual(byIam);
    expect(restRoutes(({ Integration }) => Integration.Uri.split('/').at(-2))).toEqual(
      httpRoutes(
        http,
        ({ Target }) => http.resources.find(({ id }) => Target.endsWith(`/${id}`)).IntegrationUri,
      ),
    );
  });

  it('has one parameter at most under each resource', () => {
    const parents = resources
      .filter(({ PathPart }) => PathPart.startsWith('{'))
      .map(({ ParentId }) => pathOf(ParentId));
    expect(parents).toEqual([...new Set(parents)]);
  });

  it("has a throttle, and an access log that leaves the account's role alone", () => {
    const logsOf = ({ all, fn }) => [
      fn('platform_api').Environment.Variables.BATON_ACCESS_LOG,
      all('ApiGateway::Stage')[0].AccessLogSetting?.DestinationArn.split(':').at(-1),
      all('ApiGateway::Account').length,
    ];
    expect([rest, synth({ accessLog: 'gateway' }), synth({ accessLog: false })].map(logsOf)).toEqual([
      ['true', undefined, 0],
      [undefined, '/baton/baton-dev', 0],
      [undefined, undefined, 0],
    ]);
    expect(rest.all('ApiGateway::Stage')[0].MethodSettings).toMatchObject([
      { ResourcePath: '/*', ThrottlingRateLimit: 1000, ThrottlingBurstLimit: 500 },
    ]);
  });
});

it('a grant to pull does not open a path that the HTTP API cuts down to a seek', async () => {
  const { PolicyDocument } = http.all('IAM::ManagedPolicy').find(({ id }) => id.startsWith('consume'));
  const [{ id }] = http.all('ApiGatewayV2::Api');
  const mayPost = (path) =>
    allows(
      PolicyDocument.Statement,
      'execute-api:Invoke',
      `arn:aws:execute-api:us-east-1:${ACCOUNT}:${id}/$default/POST${path}`,
    );
  expect(await mayPost('/subscriptions/a/pull')).toBe(true);
  for (const mark of ['%3F', '%3f', '?'])
    expect(await mayPost(`/subscriptions/a/seek${mark}/pull`)).toBe(false);
});

it("with a JWT authoriser, a route needs its class's scope", () => {
  const stacks = synthHttp({
    serviceJwt: { issuer: 'https://issuer.test', audience: ['app'], scopes: { operate: 'admin' } },
  });
  const scopes = {
    publish: ['JWT', 'baton/publish'],
    consume: ['JWT', 'baton/consume'],
    operate: ['JWT', 'admin'],
    signed: ['NONE'],
  };
  expect(
    httpRoutes(stacks, ({ AuthorizationType, AuthorizationScopes = [] }) => [
      AuthorizationType,
      ...AuthorizationScopes,
    ]),
  ).toEqual(expected(({ access }) => scopes[access]));
});

it.each(
  ['publish', 'consume', 'operate'].flatMap((permission) => [
    [permission, 'http'],
    [permission, 'rest'],
  ]),
)('the policy to %s opens the routes of its class on the %s API, and no others', (permission, kind) => {
  const [{ all }, type, stage] =
    kind === 'http' ? [http, 'ApiGatewayV2::Api', '$default'] : [rest, 'ApiGateway::RestApi', 'api'];
  const { PolicyDocument } = all('IAM::ManagedPolicy').find(({ id }) => id.startsWith(permission));
  const [{ id: apiId }] = all(type);
  const globs = PolicyDocument.Statement.flatMap(({ Effect, Resource }) =>
    Effect === 'Allow' ? Resource : [],
  ).map((arn) => new RegExp(`^${arn.replace(/[$.]/g, '\\$&').replaceAll('*', '.*')}$`));
  // Each word of any route is tried as every parameter, since a caller can choose those.
  const words = new Set(routes.flatMap(({ path }) => path.split('/')).filter((word) => /^\w/.test(word)));
  for (const { method, path, access } of routes.filter((route) => route.access !== 'signed')) {
    const opened = [...words].map((word) => {
      const called = path.replace(/\{\w+\+\}/, `${word}/${word}`).replace(/\{\w+\}/g, word);
      return globs.some((glob) =>
        glob.test(`arn:aws:execute-api:us-east-1:${ACCOUNT}:${apiId}/${stage}/${method}${called}`),
      );
    });
    expect(new Set(opened), `${method} ${path}`).toEqual(new Set([access === permission]));
  }
});

it.each([
  ['/things/{id}', '/things/{id}/erase', true],
  ['/things/{id}/show', '/things/{id}/{rest+}', true],
  ['/things/{id}', '/things/all', true],
  ['/things/{id}/parts/show', '/things/all/old/kinds/{kind}', true],
  ['/things', '/things/{id}', false],
  ['/things/{id}/show', '/things/{id}/erase', false],
])('a grant for %s beside %s of another class is refused: %s', (path, other, refused) => {
  const check = expect(() =>
    checkRoutes(
      [
        { method: 'POST', path, access: 'publish' },
        { method: 'POST', path: other, access: 'operate' },
      ],
      true,
    ),
  );
  if (refused) check.toThrow(`POST ${path} (publish) would also open POST ${other} (operate)`);
  else check.not.toThrow();
});
