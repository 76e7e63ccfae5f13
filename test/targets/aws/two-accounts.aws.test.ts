import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { expect, it } from 'vitest';
import { checkLinks } from '../../../lib/cli/doctor/links.ts';
import { namingFrom } from '../../../lib/targets/aws/naming.ts';
import { arn } from './harness/actions.ts';
import { TESTER } from './harness/cloud.ts';
import { edited } from './harness/edits.ts';
import { roleArn } from './harness/iam.ts';
import { queueUrl } from './harness/queues.ts';
import { deployOnMoto } from './harness/suite.ts';
import { createWorld } from './harness/world.ts';

const SHOP = { account: '111111111111', region: 'eu-west-1' };
const LOYALTY = { account: '222222222222', region: 'us-west-2' };
const folder = (name: string) => `test/targets/aws/apps/${name}`;

// The shop starts out sharing only with `audit`, which is in loyalty's account and is never deployed.
const world = createWorld();
const shop = await deployOnMoto(
  {
    folder: folder('shop-private'),
    name: 'shop',
    stage: 'prod',
    env: SHOP,
    apps: { loyalty: { ...LOYALTY, stage: 'live' }, audit: LOYALTY },
  },
  undefined,
  undefined,
  world,
);
const loyalty = await deployOnMoto(
  {
    folder: folder('loyalty'),
    name: 'loyalty',
    stage: 'live',
    env: LOYALTY,
    apps: { shop: { ...SHOP, stage: 'prod' } },
  },
  undefined,
  undefined,
  world,
);
const sharing = await shop.synthesize({ folder: folder('shop') });

const PULLER = 'loyalty-live_platform_remote-shop';
const feedOf = (reader: string) => arn('lambda', `function:shop-prod_platform_feed-${reader}`, SHOP);

async function publish(type: string, data) {
  expect((await shop.post('/events', { type, data })).status).toBe(202);
}
const note = (orderId: string, text: string) => publish('OrderNoted', { orderId, text });
async function notesOf(orderId: string) {
  await loyalty.idle();
  return (await loyalty.get(`/views/notes/${orderId}`)).body.value;
}
const incidents = async () => (await loyalty.get('/incidents')).body.incidents;

/** The options of a client that calls from a stage's account with the role of a function, or of an operator. */
const as = (stage, accessKeyId: string, { region }) => ({
  endpoint: stage.cloud.gateway.url,
  region,
  credentials: { accessKeyId, secretAccessKey: 'test' },
  useQueueUrlAsEndpoint: false,
});
async function ask(caller: string, reader: string, types: string[]) {
  const command = new InvokeCommand({
    FunctionName: feedOf(reader),
    Payload: JSON.stringify({ protocol: 1, types }),
  });
  const { Payload } = await new LambdaClient(as(loyalty, caller, SHOP)).send(command);
  return JSON.parse(Payload.transformToString());
}
const DENIED = { name: 'AccessDeniedException' };
const EVERYTHING = { Version: '2012-10-17', Statement: [{ Effect: 'Allow', Action: '*', Resource: '*' }] };

/** The faults that a stage's functions have published, once the minute's count has run. */
async function alarmsOf(stage) {
  stage.logs.length = 0;
  await stage.rules.tick();
  return stage.logs.flatMap(({ _aws, Subscriber }) =>
    Subscriber ? `${_aws.CloudWatchMetrics[0].Metrics[0].Name} ${Subscriber}` : [],
  );
}

/** What `baton doctor` says of a stage's links. */
async function doctor(stage) {
  const { place, functions } = stage.cloud;
  const [{ variables }] = functions.values();
  const findings = checkLinks({
    aws: as(stage, TESTER, place),
    naming: namingFrom((name) => variables[name]),
    app: (await stage.get('/app')).body,
    seconds: 60,
    arn: (service, resource) => arn(service, resource, place),
  });
  return (await Promise.all(findings)).map(({ check, status, detail }) => `${check} ${status}: ${detail}`);
}

it('lets each app run without the other, with no incident, dead letter or alarm', async () => {
  await note('a', 'first');
  await publish('CardCharged', { orderId: 'a', card: 'secret-card' });
  await note('a', 'second');
  await shop.advance(90);

  const refused = world.crossings.filter(({ status }) => status === 403).map(({ caller }) => caller);
  expect(new Set(refused)).toEqual(new Set([PULLER, 'shop-prod_platform_share-audit']));
  expect([...shop.logs, ...loyalty.logs].filter(({ what }) => what === 'dead-letter')).toEqual([]);
  expect([await incidents(), await alarmsOf(loyalty), await alarmsOf(shop)]).toEqual([[], [], []]);
  expect(await doctor(loyalty)).toEqual([
    `remote shop failed: ${feedOf('loyalty')} gave no answer: shop is not deployed yet, or shares nothing with this app`,
  ]);
});

it('gives the history once the events are shared, and then each event in order without waiting for a timer', async () => {
  await shop.deploy(sharing);
  await shop.advance(5);
  expect(await notesOf('a')).toEqual(['first:5', 'second:6']);

  for (const text of ['x', 'y', 'z']) await Promise.all([note('a', text), note('b', text)]);
  expect(await notesOf('a')).toEqual(['first:5', 'second:6', 'x:1', 'y:1', 'z:1']);
  expect(await notesOf('b')).toEqual(['x:1', 'y:1', 'z:1']);

  const wakeups = world.crossings.filter(
    ({ action, status }) => action === 'sqs:SendMessage' && status === 200,
  );
  expect(wakeups.length).toBeGreaterThan(0);
  for (const { input } of wakeups)
    expect(JSON.parse(input.MessageBody)).toEqual({
      kind: 'pull',
      nonce: expect.any(String),
      sentAt: expect.any(Number),
    });
});

it('finds each flow of a key whose events share a commit in the reader', async () => {
  const ids = ['one', 'two', 'three'];
  for (const batch of [ids.slice(0, 2), ids.slice(2)]) {
    const events = batch.map((id) => ({ id, type: 'OrderNoted', data: { orderId: 'busy', text: id } }));
    expect((await shop.post('/events', events)).status).toBe(202);
    await notesOf('busy');
  }
  for (const id of ids) expect((await loyalty.get(`/flows/${id}`)).body.root.data.text).toBe(id);
});

it('is found healthy by the doctor on both sides, until a feed no longer denies others', async () => {
  expect(await doctor(loyalty)).toEqual([
    `remote shop ok: ${feedOf('loyalty')} answered, with 0 events still to read.`,
  ]);
  await shop.deploy(
    edited(sharing, 'AWS::Lambda::ResourcePolicy', 'audit', ({ PolicyDocument }) =>
      PolicyDocument.Statement.pop(),
    ),
  );
  expect((await doctor(shop)).sort()).toEqual([
    `share audit failed: ${feedOf('audit')} does not have the policy that admits audit alone.`,
    'share loyalty ok: Its feed admits arn:aws:iam::222222222222:role/baton/loyalty-live/us-west-2/pulls/*.',
    expect.stringMatching(/^wake-up audit warning: audit could not be woken \(\w+\)/),
    'wake-up loyalty ok: The queue of loyalty took a wake-up.',
  ]);
  await shop.deploy(sharing);
});

it("carries more large events than one of Lambda's answers can hold", async () => {
  const release = loyalty.queues.hold(`${PULLER}.fifo`);
  // Each of these characters takes three bytes.
  const texts = Array.from({ length: 7 }, (_, n) => `${n} ${'€'.repeat(320_000)}`);
  for (const [n, text] of texts.entries()) await note(`large-${n % 4}`, text);
  await shop.idle();
  release();

  expect(await notesOf('large-0')).toEqual(['0:320002', '4:320002']);
  const copies = await Promise.all([0, 1, 2, 3].map((n) => loyalty.log('shop.order', `large-${n}`)));
  expect(copies.flat().map(({ data }) => texts.indexOf(data.text))).toEqual([0, 4, 1, 5, 2, 6, 3]);
});

it('refuses the reader a type of the same log that is not shared with it', async () => {
  expect(await ask(PULLER, 'loyalty', ['CardCharged'])).toMatchObject({
    refused: ['CardCharged'],
    items: [],
  });
  const { refused, items } = await ask(PULLER, 'loyalty', ['OrderNoted', 'CardCharged']);
  expect([refused, new Set(items.map(({ type }) => type))]).toEqual([
    ['CardCharged'],
    new Set(['OrderNoted']),
  ]);
  await expect(ask(PULLER, 'audit', ['CardCharged'])).rejects.toMatchObject(DENIED);
});

it("refuses the feed to the reader's other roles and to a third account, whatever their own policies say", async () => {
  loyalty.cloud.iam.attach([roleArn('admin', LOYALTY)], EVERYTHING);
  await expect(ask('admin', 'loyalty', ['OrderNoted'])).rejects.toMatchObject(DENIED);

  const own = loyalty.cloud.roleOf(PULLER);
  const lookalike = own.replace(LOYALTY.account, '333333333333');
  loyalty.cloud.iam.attach([lookalike], EVERYTHING);
  const invoke = { action: 'lambda:InvokeFunction', resource: feedOf('loyalty') };
  expect([await world.allows(own, invoke), await world.allows(lookalike, invoke)]).toEqual([true, false]);
});

it("refuses the reader the owner's table, bucket, queues and other functions, even if it grants itself everything", async () => {
  const role = loyalty.cloud.roleOf(PULLER);
  const detach = loyalty.cloud.iam.attach([role], EVERYTHING);
  const context = { 'dynamodb:LeadingKeys': ['log#feed:loyalty#0'] };
  const allowed = [];
  for (const permission of [
    { action: 'dynamodb:Query', resource: arn('dynamodb', 'table/shop-prod', SHOP), context },
    { action: 's3:GetObject', resource: 'arn:aws:s3:::shop-prod-111111111111-eu-west-1/log/feed:loyalty/a' },
    { action: 'sqs:ReceiveMessage', resource: arn('sqs', 'shop-prod_platform_share-loyalty.fifo', SHOP) },
    { action: 'lambda:InvokeFunction', resource: arn('lambda', 'function:shop-prod_platform_api', SHOP) },
    { action: 'lambda:InvokeFunction', resource: feedOf('audit') },
    { action: 'lambda:UpdateFunctionCode', resource: feedOf('loyalty') },
    { action: 'lambda:InvokeFunction', resource: feedOf('loyalty') },
  ])
    if (await world.allows(role, permission)) allowed.push(permission);
  detach();
  expect(allowed).toEqual([{ action: 'lambda:InvokeFunction', resource: feedOf('loyalty') }]);
});

it("lets nobody in the owner's account wake the reader but the function that fills its feed", async () => {
  shop.cloud.iam.attach([roleArn('admin', SHOP)], EVERYTHING);
  const wake = (caller: string) =>
    new SQSClient(as(shop, caller, LOYALTY)).send(
      new SendMessageCommand({
        QueueUrl: queueUrl(`${PULLER}.fifo`, LOYALTY),
        MessageGroupId: 'pull',
        MessageBody: '{"kind":"pull"}',
      }),
    );
  await expect(wake('admin')).rejects.toMatchObject(DENIED);
  await expect(wake('shop-prod_platform_share-audit')).rejects.toMatchObject(DENIED);
  await wake('shop-prod_platform_share-loyalty');
});

it("takes the owner's outage for lag, with an alarm and no incident, and then catches up", async () => {
  world.down.add('shop-prod');
  await note('c', 'during');
  await shop.advance(660);
  expect([await notesOf('c'), await incidents()]).toEqual([undefined, []]);
  expect(await alarmsOf(loyalty)).toEqual(['Behind platform.remote-shop']);

  world.down.clear();
  await shop.advance(300);
  expect([await notesOf('c'), await alarmsOf(loyalty)]).toEqual([['during:6'], []]);
});

it("finds an event by its timer while the reader's queue is out of the owner's reach", async () => {
  world.down.add('loyalty-live');
  await note('d', 'unannounced');
  await shop.advance(300);
  world.down.clear();
  expect([await notesOf('d'), await alarmsOf(shop)]).toEqual([['unannounced:11'], []]);
});

it('removes the grant with the share, which is an incident at the reader until the share is back', async () => {
  await shop.deploy(shop.templates);
  await note('a', 'private');
  await shop.advance(450);
  await expect(ask(PULLER, 'loyalty', ['OrderNoted'])).rejects.toMatchObject(DENIED);
  expect(await incidents()).toMatchObject([
    { subscriber: 'platform.remote-shop', error: { message: expect.stringContaining('OrderNoted') } },
  ]);
  expect(await notesOf('a')).toHaveLength(5);
  expect(await doctor(loyalty)).toEqual([`remote shop failed: ${feedOf('loyalty')} refuses OrderNoted.`]);

  await shop.deploy(sharing);
  await shop.advance(330);
  expect([await incidents(), (await notesOf('a')).slice(4)]).toEqual([[], ['z:1', 'private:7']]);
});

it('keeps only the grant for a share without events, and deletes the feed once that is gone too', async () => {
  await shop.deploy(await shop.synthesize({ folder: folder('shop-erasures') }));
  expect(await ask(PULLER, 'loyalty', ['OrderNoted'])).toMatchObject({ refused: ['OrderNoted'], items: [] });
  expect((await shop.call('DELETE', '/app/feeds/loyalty')).status).toBe(409);

  await shop.deploy(shop.templates);
  const { body: job } = await shop.call('DELETE', '/app/feeds/loyalty');
  await shop.advance(60);
  expect((await shop.get(`/jobs/${job.id}`)).body).toMatchObject({ status: 'succeeded' });

  await shop.deploy(sharing);
  await note('a', 'anew');
  await shop.advance(330);
  expect([await incidents(), (await notesOf('a')).slice(4)]).toEqual([[], ['z:1', 'private:7', 'anew:4']]);
});
