import { jsonCopy } from '../../core/contracts/storable.ts';
import { opened } from '../../core/contracts/upcast.ts';
import { byType } from '../../core/contracts/values.ts';
import { attempt } from '../../core/delivery/attempts/attempt.ts';
import { contract } from '../../core/delivery/saving/outcome.ts';
import { required } from '../../core/ports/required.ts';
import { handlerLog, messageFields } from '../../core/runtime/log.ts';
import { handlerSeconds } from '../../core/runtime/runtime.ts';
import { provide } from '../../core/runtime/services.ts';
import { decider, tentative } from '../../features/aggregates/decide.ts';
import { evolve } from '../../features/aggregates/state.ts';
import { canSee } from '../../features/callers/index.ts';
import type { Aggregate } from '../../model/aggregate.ts';
import type { Caller } from '../../model/auth.ts';
import { BatonError } from '../../model/errors.ts';
import type { Envelope, Outgoing } from '../../model/messages.ts';
import type { Processor } from '../../model/processor.ts';
import type { Projection } from '../../model/views/index.ts';
import { checkedReplacements } from '../replacements.ts';
import { foldInto } from '../rows.ts';
import { harness, readersFrom, type SpecOptions } from './harness.ts';
import { emittedOf, type Happened, type Verdict, verdict } from './verdict.ts';

export function runProcessor(
  processor: Processor,
  options: SpecOptions,
  given: readonly Outgoing[],
  message: Outgoing,
  caller?: Caller,
): Verdict<undefined> {
  const { runtime, store, deliver, deliverFrom } = harness([...processor.on, ...processor.emits], options);
  const { open, settle } = contract(runtime, 'The processor', processor);
  const handlerMs = handlerSeconds({ settings: processor.lambda ?? {} }) * 1000;
  let key: string | undefined;

  async function handle(
    next: Outgoing,
    sender?: Caller,
    burst?: { earlier: Envelope[] },
  ): Promise<Happened<undefined>> {
    const tools = { ...readersFrom(processor.reads, options), ...(await provide(runtime, processor.uses)) };
    const delivery = deliverFrom(sender, next);
    if ('refusal' in delivery) return { emitted: [], ...delivery, state: undefined };
    key = delivery.envelope.key;
    const cursor = { subscriber: 'test', stream: delivery.envelope.stream, key };
    const log = handlerLog(runtime, processor.logger, messageFields('test', delivery.envelope));
    const outcome = await attempt(
      { runtime, handlerMs },
      { cursor, delivery, deliveryState: {} },
      (context) => processor.handle(open(delivery), Object.assign(context, { log }, tools, burst)),
    );
    const { sends, reply } = settle(delivery, outcome);
    return { emitted: sends.map(emittedOf), ...reply, state: undefined };
  }

  async function run(): Promise<Happened<undefined>> {
    checkedReplacements([processor.uses], options.services);
    if (processor.debounce) {
      const { key } = store(message).target;
      const burst = given.map((event) => open(deliver(event, key))).filter((event) => event.key === key);
      return handle(message, caller, { earlier: burst });
    }
    for (const earlier of given) await handle(earlier);
    return handle(message, caller);
  }
  return verdict(run(), (expected) => store(expected, key));
}

export function runAggregate<State>(
  aggregate: Aggregate<State>,
  options: SpecOptions,
  given: readonly Outgoing[],
  command: Outgoing,
  caller?: Caller,
): Verdict<State> {
  const { stream, on, events, sends: sent } = aggregate;
  const { runtime, store, deliver, deliverFrom } = harness([...on, ...events, ...sent], options, stream);
  let key: string | undefined;

  function fold(before: unknown, event: Outgoing): unknown {
    if (on.some(({ type }) => type === event.type))
      throw new BatonError('not-an-event', `An aggregate is given events, and ${event.type} is a command`);
    const { envelope } = deliver(event, key);
    if (envelope.stream === stream && envelope.key === key) return evolve(aggregate, before, envelope);
    const where = `${envelope.stream}/${envelope.key}, and the command is for ${stream}/${key}`;
    throw new BatonError('other-log', `${event.type} is in ${where}`);
  }

  async function run(): Promise<Happened<State>> {
    key = store(command).target.key;
    const state = JSON.stringify(given.reduce(fold, jsonCopy(aggregate.initial, 'state')));
    const delivery = deliverFrom(caller, command);
    if ('refusal' in delivery) return { emitted: [], ...delivery, state: JSON.parse(state) };
    // Nothing is stored, so the given events count as a part of the same commit as the decision.
    const { commit } = tentative(runtime, { stream, key }, { state, unsaved: 0 });
    const before = { state, commit: { ...commit, sequence: given.length } };
    const decide = decider(runtime, aggregate).begin(
      aggregate.consult ? readersFrom(aggregate.reads, options) : {},
    );
    const { next, sends, reply } = await decide(before, delivery);
    return { emitted: sends.map(emittedOf), ...reply, state: JSON.parse(next.state) };
  }
  return verdict(run(), (expected) => store(expected, key));
}

export function runProjection<Value>(
  projection: Projection<Value>,
  options: SpecOptions,
  events: readonly Outgoing[],
  caller?: Caller,
): Verdict<Record<string, Value>> {
  const { runtime, store, deliver } = harness(projection.on, options);
  const types = byType(projection.on);

  async function run(): Promise<Happened<Record<string, Value>>> {
    const rows = new Map<string, unknown>();
    for (const next of events) {
      const { envelope } = deliver(next);
      const type = required(types.get(envelope.type), `the type ${envelope.type}`);
      foldInto(rows, projection, opened(type, envelope));
    }
    const isShown = (value: unknown): boolean =>
      caller ? canSee(runtime.monitor, projection, caller, value) : value !== null;
    const state = Object.fromEntries([...rows].filter(([, value]) => isShown(value)));
    return { emitted: [], state: state as Record<string, Value> };
  }
  return verdict(run(), store);
}
