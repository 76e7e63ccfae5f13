import { total } from '../../lib/ops/cost/prices.ts';
import { queueName } from '../../lib/targets/aws/naming.ts';
import { deployBaton, takeChanges } from './baton.ts';
import { naming, queueEvent, startLambda, streamEvent } from './lambda.ts';

const BATCH = 10;

/** As a FIFO queue hands them out: repeats dropped, and a batch filled from one group before the next. */
function batchesOf(messages) {
  const groups = new Map();
  for (const message of new Map(messages.map((one) => [one.body, one])).values()) {
    groups.set(message.group, [...(groups.get(message.group) ?? []), message]);
  }
  return chunked([...groups.values()].flat());
}

const chunked = (all) =>
  Array.from({ length: Math.ceil(all.length / BATCH) }, (_, n) => all.slice(n * BATCH, (n + 1) * BATCH));

/** A whole app's real bundles on the stand-in, with `fanOut: 'direct'`. Timers never fire. */
export async function cluster(aws, built) {
  await deployBaton(aws, built);
  const lambdas = new Map();
  const billed = new Map();

  function lambdaOf(id: string, instance = 0) {
    const name = `${id}#${instance}`;
    if (!lambdas.has(name)) lambdas.set(name, startLambda(aws, built.codeOf(id)));
    return lambdas.get(name);
  }

  async function invoke(id: string, event, { instance = 0, ...extra } = {}) {
    const invocation = await (await lambdaOf(id, instance)).invoke(event);
    billed.set(id, total(billed.get(id) ?? {}, invocation.billed, extra));
    if (invocation.result?.batchItemFailures?.length) throw new Error(`${id} gave messages back`);
    return invocation.result;
  }

  return {
    request: (event, instance = 0) => invoke('platform.api', event, { instance, apiRequests: 1 }),
    /** Works in rounds. In each, all functions get their batches at the same moment, which is the worst case for races. */
    async drain() {
      for (;;) {
        for (const changes of chunked(takeChanges(aws))) await invoke('platform.relay', streamEvent(changes));
        const messages = aws.messages.splice(0);
        const work = built.plan.functions
          .map(({ id }) => ({
            id,
            batches: batchesOf(messages.filter(({ queue }) => queue === queueName(naming, id))),
          }))
          .filter(({ batches }) => batches.length > 0);
        if (work.length === 0) return;
        await Promise.all(work.map(({ id }) => lambdaOf(id)));
        for (let n = 0; work.some(({ batches }) => batches[n]); n++) {
          await Promise.all(
            work.map(
              ({ id, batches }) => batches[n] && invoke(id, queueEvent(batches[n]), { queueRequests: 2 }),
            ),
          );
        }
      }
    },
    /** What each function has used since the last call. */
    read() {
      const used = [...billed].map(([id, own]) => {
        const meter = aws.read(id);
        return [id, { ...meter, ...total(meter, own) }];
      });
      billed.clear();
      return Object.fromEntries(used);
    },
    async stop() {
      for (const lambda of lambdas.values()) await (await lambda).stop();
      built.remove();
    },
  };
}
