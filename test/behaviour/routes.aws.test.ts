import { afterAll, expect, it } from 'vitest';
import { startIssuer } from '../support/issuer.ts';
import { arn } from '../targets/aws/harness/actions.ts';
import { named } from '../targets/aws/harness/harness.ts';
import { deployOnMoto } from '../targets/aws/harness/suite.ts';
import { CAFE_FOLDER, routesBehaviour } from './routes.ts';

const aws = await deployOnMoto({ folder: CAFE_FOLDER });
const issuer = await startIssuer({ name: 'https://issuer.test', now: aws.cloud.timeline.now });
aws.host.origins[issuer.issuer] = issuer.url;
afterAll(issuer.close);

routesBehaviour(async () => aws);

it('serves a signed-in caller without IAM, and nobody else', async () => {
  const headers = { authorization: `Bearer ${await issuer.token({ sub: 'gus' })}` };
  const charge = (cents: string) => aws.httpAs().post('/me/tab', cents, headers);

  expect(await charge('900')).toMatchObject({ status: 200, body: { result: { total: 900 } } });
  expect(await charge('900')).toMatchObject({ status: 402, body: 'A tab holds 10.00' });
  expect((await aws.post('/me/tab', '1')).status).toBe(401);
  expect((await aws.httpAs().get('/tabs/gus')).status).toBe(403);
});

it('answers with bytes that are not text', async () => {
  const authorization = `AWS4-HMAC-SHA256 Credential=${aws.callerWith('publish')}/`;
  const response = await aws.api.answer(new Request('http://127.0.0.1/logo', { headers: { authorization } }));
  expect([...new Uint8Array(await response.arrayBuffer())]).toEqual([0x89, 0xff, 0]);
});

it("lets the routes' function reach only what they declare", async () => {
  const { role } = aws.cloud.functions.get(named('platform.routes'));
  const resource = arn('dynamodb', 'table/baton-dev');
  const may = async (action: string, pk: string) =>
    !(await aws.cloud.iam.refusal(role, [
      { action: `dynamodb:${action}`, resource, context: { 'dynamodb:LeadingKeys': [pk] } },
    ]));
  for (const [pk, reads, writes] of [
    ['log#tip#ada', true, true],
    ['log#tab#ada', true, false],
    ['view#cafe.tips#1', true, false],
    ['log#wage#ada', false, false],
    ['incident#cafe.tab', false, false],
    ['job#all', false, false],
  ] as const) {
    const found = [await may('GetItem', pk), await may('PutItem', pk), await may('DeleteItem', pk)];
    expect(found, pk).toEqual([reads, writes, false]);
  }
});
