import { tables } from '../stand-in/tables.ts';
import { createBuckets } from './buckets.ts';
import { createBus } from './bus.ts';
import { createFunctions } from './functions.ts';
import { createGateway } from './gateway.ts';
import { createMachines } from './machines.ts';
import { type Meter, sum } from './meters.ts';
import { createQueues } from './queues.ts';
import { createStreams } from './stream.ts';
import { createTimeline, DELAYS, type Step, stepAfter } from './timeline.ts';

/** The AWS services that a whole flow passes through, on a virtual clock. It counts what each function uses. */
export function createCloud() {
  const meters = new Map<string, Meter>();
  const buckets = createBuckets();
  let sending: Step;

  const cloud = {
    timeline: createTimeline(),
    /** Whether pollers wait for batches of ten. */
    isBusy: false,
    /** Sees each item that is stored, with the step that stored it. */
    onWrite: (_item, _step: Step) => {},
    /** Sees the body of each call that a handler makes to another system. */
    onOutside: (_body, _step: Step) => {},
    /** The values of secrets, by the last part of their name. */
    secrets: {} as Record<string, string>,
    /** What custom resources have answered, by the path of their URL. */
    answers: new Map(),
    meterOf(name: string): Meter {
      if (!meters.has(name)) meters.set(name, sum());
      return meters.get(name);
    },
    /** What each function and state machine has used since the last call. */
    takeMeters(): Record<string, Meter> {
      const taken = Object.fromEntries(meters);
      meters.clear();
      return taken;
    },
    tables: tables((change) => {
      cloud.streams.add(change, sending);
      if (change.item) cloud.onWrite(change.item, stepAfter(sending, DELAYS.call, 'call', 'the last write'));
    }),
    serve(caller: string, call, sent: Step) {
      const meter = cloud.meterOf(caller);
      meter.calls++;
      sending = sent;
      if (call.path?.includes('?x-id=')) return buckets.serve(call);
      const { operation, input } = parse(call);
      const [, address] = /\/functions\/(.+)\/invocations/.exec(call.path) ?? [];
      if (address)
        return { label: 'Invoke', invocation: { address: decodeURIComponent(address), event: input } };
      if (!operations[operation]) throw new Error(`The stand-in has no ${operation}, which ${caller} called`);
      const result = operations[operation](input, meter, sent);
      const body = typeof result === 'string' ? result : JSON.stringify(result);
      const label = result.__type ? `${operation} (refused)` : operation;
      return { label, status: result.__type ? 400 : 200, body };
    },
  };
  cloud.functions = createFunctions(cloud);
  cloud.queues = createQueues(cloud);
  cloud.streams = createStreams(cloud);
  cloud.bus = createBus(cloud);
  cloud.machines = createMachines(cloud);
  cloud.gateway = createGateway(cloud);

  const operations = {
    ...cloud.tables.operations,
    ...cloud.queues.operations,
    ...cloud.bus.operations,
    ...cloud.machines.operations,
    // A schedule is more than 15 minutes away, so it is billed and never fires.
    'POST /schedules': (_, meter) => ({ ScheduleArn: `${++meter.schedules}` }),
    GetParameter: () => ({ __type: 'ParameterNotFound' }),
    GetSecretValue: ({ SecretId }) => ({ SecretString: cloud.secrets[SecretId.split('/').at(-1)] }),
    // Only deploys and erasures list blobs, and no flow stores one that they would act on.
    ListObjectsV2: () => '<ListBucketResult><IsTruncated>false</IsTruncated></ListBucketResult>',
    // Lambda's settings for the account.
    'GET /2016-08-19': () => ({ AccountLimit: { UnreservedConcurrentExecutions: 1000 } }),
    'POST /outside': (body, _, sent) => void cloud.onOutside(body, sent) ?? {},
    'PUT /answers': (answer) => void cloud.answers.set(answer.RequestId, answer) ?? {},
  };
  return cloud;
}

function parse({ method, path, target, body }) {
  if (target) return { operation: target.split('.').at(-1), input: JSON.parse(body) };
  if (path.includes('list-type=2')) return { operation: 'ListObjectsV2', input: {} };
  if (path !== '/') return { operation: `${method} /${path.split('/')[1]}`, input: JSON.parse(body || '{}') };
  const input = Object.fromEntries(new URLSearchParams(body));
  return { operation: input.Action, input };
}
