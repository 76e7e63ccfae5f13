// What the manual says an app does, one message after another, with no queues, commits or faults. It uses nothing
// of the engine.
//
// The manual leaves open how messages from different places interleave in a log. The model therefore reads the order
// of each log from the outcome, and works out everything else: which events there must be, which of them must come
// before which, and all states, rows, replies, runs and incidents. A result's id contains the id of its cause, so an
// event that nothing caused cannot justify itself.

import assert from 'node:assert/strict';
import type { Envelope } from 'baton-events';
import {
  type AppDesign,
  type Data,
  type FoldDesign,
  type HandlerDesign,
  idOf,
  KEYS,
  logOf,
  type Message,
  type ProcessorDesign,
  type ViewDesign,
} from './design.ts';
import { alwaysFails, edited, foldOf, resultsOf, rowKeysOf, type State } from './functions.ts';
import { checkRun, isHeard, SKEW_MS } from './model-runs.ts';
import type { Call, Outcome } from './play.ts';

type Event = Envelope<string, Data>;

/** Of two messages for one log that have a place in the same line, the one with the lower rank arrives first. */
export interface Place {
  readonly line: string;
  readonly rank: number;
}

interface Expected {
  readonly message: Message;
  readonly places: readonly Place[];
  /** The earliest time at which it may arrive. */
  readonly notBefore: number;
}

export interface Model {
  readonly app: AppDesign;
  readonly calls: readonly Call[];
  readonly outcome: Outcome;
  /** Expects an event in its log, or carries a command out and gives its answer. */
  deliver(message: Message, places: readonly Place[], sentAt: number): string;
}

/** Throws at the first difference between the outcome and what the manual allows. */
export function compare(app: AppDesign, calls: readonly Call[], outcome: Outcome): void {
  const expected: Expected[] = [];
  const model: Model = {
    app,
    calls,
    outcome,
    deliver(message, places, sentAt) {
      const { deliverAt, delaySeconds = 0 } = message;
      const notBefore = deliverAt ? Date.parse(deliverAt) : sentAt + delaySeconds * 1000;
      if (!logOf(app, message)) return carryOut(model, message, places, notBefore);
      expected.push({ message, places, notBefore });
      return 'stored';
    },
  };

  for (const [rank, { caller, message, sentAt, answer }] of calls.entries()) {
    // Signals and the answers to tasks are judged with their runs.
    if (!logOf(app, message) && !handlerOf(app, message)) continue;
    const given = model.deliver(message, whenDue('the API', message, [{ line: caller, rank }]), sentAt);
    // A command that fails is discarded only after its caller has stopped waiting.
    const wanted = given === 'discarded' ? 'no-reply' : given;
    assert.equal(answer, wanted, `${message.data.id} was answered with ${answer}, not with ${wanted}`);
  }
  const incidents = app.processors.flatMap((processor) =>
    Object.entries(outcome.logs).flatMap(([log, events]) => follow(model, processor, log, events)),
  );
  for (const workflow of app.workflows) for (const key of KEYS) checkRun(model, workflow, key);

  same(outcome.incidents, incidents.sort(), 'The open incidents');
  for (const [log, events] of Object.entries(outcome.logs)) {
    const wanted = expected.filter(({ message }) => logOf(app, message) === log);
    checkLog(log, events, wanted);
  }
  for (const [path, state] of Object.entries(outcome.states)) {
    const [log, sequence = Infinity] = path.split('?sequence=');
    same(state, stateOf(model, log, Number(sequence)), `The state of ${path}`);
  }
  for (const view of app.views)
    same(outcome.rows[view.name], rowsOf(model, view), `The rows of ${view.name}`);
}

function same(actual: unknown, wanted: unknown, what: string): void {
  const [has, wants] = [actual, wanted].map((value) => JSON.stringify(value));
  assert.deepEqual(actual, wanted, `${what}: the app has ${has}, and the model ${wants}`);
}

function handlerOf({ processors, aggregates }: AppDesign, { type }: Message): HandlerDesign | undefined {
  return [...processors, ...aggregates].find(({ on }) => on.includes(type));
}

function within(places: readonly Place[], name: string): Place[] {
  return places.map(({ line, rank }) => ({ line: `${line}, ${name}`, rank }));
}

/** Delayed messages of one sender and key arrive by due time, and in the order sent when that is the same. */
function whenDue(sender: string, { deliverAt, data }: Message, places: readonly Place[]): readonly Place[] {
  if (!deliverAt) return places;
  const byTime = { line: `delayed by ${sender} for ${data.key}`, rank: Date.parse(deliverAt) };
  return [byTime, ...within(places, `due at ${deliverAt}`)];
}

/** One handler's results keep the order returned, and the order of the messages that it handled. */
function deliverResults(
  model: Model,
  { name }: HandlerDesign,
  cause: { data: Data; places: readonly Place[]; time: number },
  results: readonly Message[],
): void {
  const line = `results of ${name} for ${cause.data.id}`;
  for (const [rank, result] of results.entries()) {
    // A delay counts from the handler's own clock, so due times are comparable only within one result.
    const places = result.delaySeconds
      ? [{ line: `delayed ${line}`, rank: result.delaySeconds * results.length + rank }]
      : whenDue(name, result, [{ line, rank }, ...within(cause.places, `through ${name}`)]);
    model.deliver(result, places, cause.time);
  }
}

/** Takes a processor through one log. Gives its open incidents there. */
function follow(model: Model, processor: ProcessorDesign, log: string, events: readonly Event[]): string[] {
  const { on, ordered, failure } = processor;
  const id = idOf(processor);
  const incidents: string[] = [];
  for (const event of events.filter((one) => on.includes(one.type) && isHeard(model.app, id, one))) {
    const end = alwaysFails(processor, event.data) ? failure?.end : undefined;
    if (end === 'leave') incidents.push(`${id} ${event.data.id}`);
    if (end === 'leave' && ordered) break;
    if (end === 'leave' || end === 'discard') continue;
    const data = end === 'edit' ? edited(event.data) : event.data;
    const places = ordered ? [{ line: log, rank: event.sequence }] : [];
    const cause = { data, places, time: Date.parse(event.time) };
    deliverResults(model, processor, cause, resultsOf(processor, data, false));
  }
  return incidents;
}

function carryOut(model: Model, command: Message, sent: readonly Place[], time: number): string {
  const { data, onRefusal } = command;
  const handler = handlerOf(model.app, command) as HandlerDesign;
  if (alwaysFails(handler, data)) return 'discarded';
  if (handler.refuses === data.n) {
    if (onRefusal) model.deliver(onRefusal, [], time);
    return 'no';
  }
  const places = within(sent, `commands for ${data.key}`);
  const aggregate = model.app.aggregates.find((one) => one === handler);
  if (!aggregate) {
    deliverResults(model, handler, { data, places, time }, resultsOf(handler, data, true));
    return data.id;
  }
  const log = `${aggregate.stream}/${data.key}`;
  const record = model.outcome.logs[log].find((event) => event.data.id === `${data.id}/${handler.name}.0`);
  assert.ok(record, `${log} lacks the decision on ${data.id}`);
  const results = resultsOf(handler, data, true, stateOf(model, log, record.sequence - 1));
  const decided = { line: `decisions in ${log}`, rank: record.sequence };
  deliverResults(model, handler, { data, places: [...places, decided], time }, results);
  return data.id;
}

function checkLog(log: string, events: readonly Event[], expected: readonly Expected[]): void {
  const missing = new Map(expected.map((one) => [one.message.data.id, one]));
  const latest = new Map<string, { rank: number; id: string }>();
  for (const [index, { type, data, sequence, time }] of events.entries()) {
    const { id } = data;
    const wanted = missing.get(id);
    assert.ok(wanted, `${log} has ${id} at ${sequence}, which nothing sent or which it has twice`);
    missing.delete(id);
    const { message, places, notBefore } = wanted;
    same([sequence, type, data], [index + 1, message.type, message.data], `${id} in ${log}`);
    assert.ok(Date.parse(time) >= notBefore - 2 * SKEW_MS, `${id} reached ${log} early, at ${time}`);
    for (const { line, rank } of places) {
      const before = latest.get(line);
      assert.ok(!before || before.rank <= rank, `${log} has ${before?.id} before ${id} (${line})`);
      latest.set(line, { rank, id });
    }
  }
  assert.equal(missing.size, 0, `${log} lacks ${[...missing.keys()].join(', ')}`);
}

/** State is JSON after every event, and shares nothing with `initial`, an event or another state. */
function evolved(design: FoldDesign, acrossKeys: boolean, state: State | null, event: Event): State | null {
  const { initial, evolve } = foldOf(design, acrossKeys);
  return JSON.parse(JSON.stringify(evolve(state ?? structuredClone(initial), structuredClone(event))));
}

function stateOf({ app, outcome }: Model, log: string, sequence: number): State {
  const [{ events, fold }] = app.aggregates.filter(({ stream }) => log.startsWith(`${stream}/`));
  return outcome.logs[log]
    .filter((event) => event.sequence <= sequence && events.includes(event.type))
    .reduce((state, event) => evolved(fold, false, state, event) as State, foldOf(fold).initial);
}

function rowsOf({ outcome }: Model, view: ViewDesign): Record<string, State> {
  const rows: Record<string, State | null> = {};
  for (const event of Object.values(outcome.logs).flat()) {
    const fails = alwaysFails(view, event.data) && rowKeysOf(view, event.data).length > 0;
    if (!view.on.includes(event.type) || (fails && view.failure?.end === 'discard')) continue;
    const data = fails ? edited(event.data) : event.data;
    for (const key of rowKeysOf(view, data))
      rows[key] = evolved(view.fold, view.acrossKeys, rows[key] ?? null, { ...event, data });
  }
  return Object.fromEntries(Object.entries(rows).filter(([, row]) => row !== null));
}
