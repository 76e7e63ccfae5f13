import { afterAll, expect, it } from 'vitest';
import { startIssuer } from '../support/issuer.ts';
import { arn } from '../targets/aws/harness/actions.ts';
import { named } from '../targets/aws/harness/harness.ts';
import { deployOnMoto } from '../targets/aws/harness/suite.ts';
import { DEPOT_FOLDER, liveBehaviour, scan, watcher } from './live.ts';

const aws = await deployOnMoto({ folder: DEPOT_FOLDER });
const { now } = aws.cloud.timeline;
const issuer = await startIssuer({ name: 'https://issuer.test', now });
aws.host.origins[issuer.issuer] = issuer.url;
afterAll(issuer.close);
const { advance } = aws;
// A list's watchers hear of a new row again after three seconds.
const idle = () => aws.idle().then(() => advance(4));
const depot = { issuer, answer: aws.api.answer, base: 'http://127.0.0.1', service: aws, idle, advance, now };

liveBehaviour(async () => depot);

it('answers pings without a function or a call', async () => {
  const ivy = await watcher(depot, { sub: 'ivy' }, 'parcels');
  await idle();
  const counts = () => [aws.socketApi.invocations.length, aws.cloud.calls.length];
  const before = counts();
  for (let pings = 0; pings < 1000; pings++) await ivy.heard();
  await idle();
  expect(counts()).toEqual(before);
});

it('keeps every watch of frames that are invoked side by side', async () => {
  const jon = await watcher(depot, { sub: 'jon' });
  const ids = ['a', 'b', 'c'];
  const answers = await Promise.all(ids.map((id) => jon.ask({ type: 'watch', id, view: 'parcels' })));
  expect(answers.map(({ type }) => type)).toEqual(['ready', 'ready', 'ready']);
  await scan(depot, 'j1', 'jon', 's9');
  expect(await jon.changed()).toEqual(ids);
});

it('lets neither of its functions read a view or a log', async () => {
  const resource = arn('dynamodb', 'table/baton-dev');
  for (const id of ['platform.socket', 'platform.live']) {
    const mayRead = async (pk: string) =>
      !(await aws.cloud.iam.refusal(aws.cloud.roleOf(named(id)), [
        { action: 'dynamodb:GetItem', resource, context: { 'dynamodb:LeadingKeys': [pk] } },
      ]));
    const partitions = ['live#connections#0', 'view#depot.parcels#1', 'log#parcel#p1'];
    expect(await Promise.all(partitions.map(mayRead)), id).toEqual([true, false, false]);
  }
});

it('ends every connection when new code is deployed', async () => {
  const kim = await watcher(depot, { sub: 'kim' }, 'parcels');
  await aws.deploy(await aws.synthesize({ fanOut: 'direct' }));
  expect(await kim.closed).toBe(1000);
});
