import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { EventBridgeClient, PutEventsCommand, type PutEventsRequestEntry } from '@aws-sdk/client-eventbridge';
import { App } from 'aws-cdk-lib';
import type { Secret } from '../../../../lib/model/services.ts';
import { allAdapters } from '../../../../lib/targets/aws/adapters.ts';
import { nameOf, namingFromEnvironment, secretName } from '../../../../lib/targets/aws/naming.ts';
import { awsPorts, systemBase } from '../../../../lib/targets/aws/runtime.ts';
import { checkedPrefix } from '../../../../lib/targets/cdk/checks.ts';
import { Baton, type BatonOptions } from '../../../../lib/targets/cdk/index.ts';
import { PERMISSIONS, type Permission } from '../../../../lib/targets/cdk/props.ts';
import { httpTo } from '../../../support/run.ts';
import { createAccount } from './account.ts';
import { createApiGateway } from './api.ts';
import { type Cloud, type Surroundings, startCloud, TESTER } from './cloud.ts';
import type { Json } from './gateway.ts';
import { roleArn } from './iam.ts';
import { HOME } from './moto.ts';
import { createOperator } from './operator.ts';
import { createQueues } from './queues.ts';
import { creatorsFor } from './resources.ts';
import { createRules } from './rules.ts';
import { fireSchedules } from './schedules.ts';
import { createSocketApi } from './socket-api.ts';
import { type AfterChange, createStacks, type Template } from './stacks.ts';
import { createStream } from './stream.ts';

export type Harness = Awaited<ReturnType<typeof startHarness>>;

/** Runs once the table and the bucket exist, and before anything else does. */
export type Prepare = (cloud: Cloud, names: { table: string; bucket: string }) => Promise<void>;

/** What a synthesis wrote. */
export interface Assembly {
  readonly folder: string;
  readonly templates: Template[];
}

/** Log lines that mean a fault of Baton's or of its stacks, where a handler's failure does not. */
const ALARMING =
  /worker-interrupted|request-failed|message-failed|foreign-message|queue-gone|literal-message-group|unhandled-rejection|job-failed|socket-failed/;

/** A message that can never pass comes back every few minutes, so skipping days would not end. */
const MOST_FAULTS = 100;

/** The name on AWS of what has this id. */
export const named = (id: string): string => nameOf({ prefix: 'baton-dev' }, id);

/** Synthesizes an app, and deploys its templates on a moto of its own. With `earlier`, that is deployed instead. */
export async function startHarness(
  options: BatonOptions,
  prepare?: Prepare,
  earlier?: Assembly,
  around?: Surroundings,
) {
  const naming = { prefix: checkedPrefix(options) };
  const place = { account: options.env?.account ?? HOME.account, region: options.env?.region ?? HOME.region };
  const cloud = await startCloud(naming.prefix, place, around);
  const { gateway, timeline, faults } = cloud;
  const assets = mkdtempSync(join(tmpdir(), 'baton-assembly-'));
  const socketApi = createSocketApi(cloud);
  async function close(): Promise<void> {
    socketApi.close();
    timeline.stop();
    await Promise.all([...cloud.functions.values()].map((lambda) => lambda.stop()));
    await gateway.close();
    rmSync(assets, { recursive: true, force: true });
  }

  const logs: Json[] = [];
  function log(name: string, line: string): void {
    logs.push({ function: name, ...(line.startsWith('{') ? JSON.parse(line) : { line }) });
    if (ALARMING.test(logs.at(-1).what)) faults.push(line.trim());
  }
  const queues = createQueues(cloud);
  const parts = {
    cloud,
    queues,
    assets,
    stream: createStream(cloud, queues),
    rules: createRules(cloud, queues),
    api: createApiGateway(cloud),
    account: createAccount(cloud),
    host: {
      endpoint: gateway.url,
      region: place.region,
      timeline,
      log,
      origins: {} as Record<string, string>,
    },
  };
  fireSchedules(cloud, queues);
  const operator = createOperator(parts);
  const stacks = createStacks(socketApi.creatorsBefore(operator.around(creatorsFor(parts))), place);

  /** A synthesis blocks the thread that answers the functions' calls, so a function that ran meanwhile would time out. */
  function synthesize(changes: Partial<BatonOptions> = {}): Promise<Template[]> {
    return timeline.holding(async () => {
      await cloud.idle();
      const app = new App({ outdir: assets, analyticsReporting: false, treeMetadata: false });
      await Baton.load(app, 'Baton', { ...options, ...changes });
      return app
        .synth()
        .stacks.map(({ stackName, template }) => ({ stack: stackName, ...structuredClone(template) }));
    });
  }

  async function deploy(templates: readonly Template[], afterChange?: AfterChange): Promise<void> {
    await stacks.apply(templates, afterChange);
    await cloud.idle();
  }

  /** The access key id of a caller who has the stack's policies for these classes of routes. */
  function callerWith(...permissions: readonly Permission[]): string {
    const key = `may-${permissions.join('-')}`;
    cloud.iam.attach(
      [roleArn(key, place)],
      permissions.map((name) => JSON.parse(stacks.outputs[`${name}PolicyArn`] as string)),
    );
    return key;
  }

  function httpAs(key?: string): ReturnType<typeof httpTo> {
    return httpTo((request) => {
      if (key) request.headers.set('authorization', `AWS4-HMAC-SHA256 Credential=${key}/`);
      return parts.api.answer(request);
    });
  }

  let templates: Template[];
  try {
    if (earlier) cpSync(earlier.folder, assets, { recursive: true });
    templates = earlier?.templates ?? (await synthesize());
    if (prepare) {
      await stacks.apply([storageIn(templates[0] as Template)]);
      await prepare(cloud, {
        table: naming.prefix,
        bucket: `${naming.prefix}-${place.account}-${place.region}`,
      });
      await parts.stream.forget(naming.prefix);
    }
    await deploy(templates);
  } catch (error) {
    await close();
    throw error;
  }

  // The test's own adapters reach the same resources as the functions, with a key that may do anything.
  const variables = cloud.functions.get(nameOf(naming, 'platform.api'))?.variables;
  Object.assign(process.env, variables, {
    AWS_ENDPOINT_URL: gateway.url,
    AWS_ACCESS_KEY_ID: TESTER,
    AWS_SECRET_ACCESS_KEY: 'test',
    AWS_REGION: place.region,
    AWS_EC2_METADATA_DISABLED: 'true',
  });
  const clock = { ...systemBase.clock, now: timeline.now };

  return {
    ...parts,
    ...httpAs(callerWith(...PERMISSIONS)),
    ports: awsPorts(namingFromEnvironment(), allAdapters, { ...systemBase, clock }),
    socketApi,
    operator,
    templates,
    logs,
    synthesize,
    deploy,
    callerWith,
    httpAs,
    close,
    idle: cloud.idle,
    /** The faults so far, which the test then expects. */
    takeFaults: (): string[] => faults.splice(0),
    /** Skips time, and works off each timer as it comes. */
    async advance(seconds: number): Promise<void> {
      const end = timeline.now() + seconds * 1000;
      for (await cloud.idle(); (timeline.next() ?? Infinity) <= end; await cloud.idle()) {
        if (faults.length > MOST_FAULTS) throw new Error(`Something keeps failing: ${faults.at(-1)}`);
        timeline.skipTo(timeline.next() as number);
      }
      timeline.skipTo(end);
      await cloud.idle();
    },
    /** As something outside the app would. */
    async putEvent(entry: PutEventsRequestEntry): Promise<void> {
      await new EventBridgeClient().send(new PutEventsCommand({ Entries: [entry] }));
      await cloud.idle();
    },
    async putSecret(secret: Omit<Secret, 'kind'>, value: string): Promise<void> {
      const Name = secretName(naming, { kind: 'secret', ...secret });
      if (secret.store === 'ssm')
        await gateway.call('ssm', 'PutParameter', { Name, Value: value, Type: 'SecureString' });
      else await gateway.call('secretsmanager', 'CreateSecret', { Name, SecretString: value });
    },
  };
}

function storageIn({ stack, Resources }: Template): Template {
  const stores = Object.entries(Resources).filter(([, { Type }]) => /::(Table|Bucket)$/.test(Type));
  return { stack, Resources: Object.fromEntries(stores) };
}
