// The model's workflows. Only when a message and a deadline are too close to call does it ask the outcome who won.

import assert from 'node:assert/strict';
import {
  type AppDesign,
  idOf,
  isWait,
  logOf,
  type Message,
  type WaitDesign,
  type WorkflowDesign,
} from './design.ts';
import { commandsOf, compensationOf, HOUR_MS, otherKey, stepData } from './functions.ts';
import type { Model } from './model.ts';
import type { Call, Run } from './play.ts';

/** The most that a simulated clock is off. */
export const SKEW_MS = 2000;

/** Under the simulation's faults, no write or timer takes as long as this. */
const SLOWEST_MS = HOUR_MS;

/** A message that a run may take, and the span of time in which it was stored. */
interface Arrival {
  readonly id: string;
  readonly from: number;
  readonly by: number;
  /** When a delayed event reached its log, which can be long after it was due. */
  readonly deliveredBy?: number;
}

/** What a step's handler returns reaches processors and workflows only if the step's workflow says so. */
export function isHeard({ workflows }: AppDesign, subscriber: string, { data }: Message): boolean {
  return workflows.find(({ name }) => name === data.workflow)?.heardBy[subscriber] ?? true;
}

export function checkRun(model: Model, workflow: WorkflowDesign, key: string): void {
  const name = `${workflow.name}/${key}`;
  const run = model.outcome.runs[name];
  const starts = eventsFor(model, workflow, workflow.on, key);
  const [start] = workflow.startAgain ? starts.slice(-1) : starts;
  checkSignals(model, workflow, key, start, run);
  assert.equal(
    run !== undefined,
    start !== undefined,
    `The run ${name} ${run ? 'has no cause' : 'is missing'}`,
  );
  if (!run) return;
  assert.equal(run.number ?? 1, workflow.startAgain ? starts.length : 1, `The number of runs of ${name}`);
  const isCancelled = checkCancellation(model, workflow, key, run);

  const seen: unknown[] = [start.id];
  const taken = new Set<string>();
  const compensations: Message[][] = [];
  const notUndone: string[] = [];
  let time = start.from - SKEW_MS;
  let rank = 0;
  /** The messages of one step are sent side by side. Gives those that were carried out. */
  function deliver(messages: readonly Message[]): Message[] {
    const places = [{ line: `steps of ${name}`, rank: rank++ }];
    return messages.filter((message) => model.deliver(message, places, time) === message.data.id);
  }

  /** Each message is sent once the one before has been carried out. */
  function deliverInTurn(messages: readonly Message[]): Message[] {
    const refused = messages.findIndex((message) => deliver([message]).length === 0);
    return refused < 0 ? [...messages] : messages.slice(0, refused);
  }

  const isComplete = workflow.steps.every((step, index) => {
    const stepName = `step${index}`;
    if (isCancelled && (shownStep(run, stepName)?.status ?? 'cancelled') === 'cancelled') return false;
    if (step.kind === 'sleep') {
      time += step.seconds * 1000 - 2 * SKEW_MS;
    } else if (isWait(step)) {
      const shown = shownStep(run, stepName);
      const [own, rivals] = [step.type, step.or].map((type) =>
        type ? arrivalsFor(model, workflow, { ...step, type }, key).filter(({ id }) => !taken.has(id)) : [],
      );
      const id = winnerOf(`${stepName} of ${name}`, step, [...own, ...rivals], shown);
      if (id) taken.add(id);
      seen.push(id ?? null);
      return id !== undefined || step.onTimeout === 'continue';
    } else if (step.kind === 'publish') {
      deliver([{ type: step.type, data: stepData(workflow, key, stepName, step.n, seen) }]);
      notUndone.push(stepName);
    } else {
      const { type, compensate, loops, concurrency, collects } = step;
      const commands = commandsOf(workflow, key, index, seen).map((data, round, all) => ({
        type,
        data: loops ? { ...data, saw: all[round - 1]?.id ?? null } : data,
      }));
      const isInTurn = loops || concurrency === 1;
      const done = isInTurn ? deliverInTurn(commands) : deliver(commands);
      const undos = done.map(({ data }) => ({ type: compensate, data: compensationOf(data, data.id) }));
      const groups = isInTurn ? (loops ? undos.toReversed() : undos).map((undo) => [undo]) : [undos];
      if (compensate) compensations.unshift(...groups);
      else if (done.length > 0) notUndone.push(stepName);
      seen.push(...done.slice(loops ? -1 : 0).map(({ data }) => data.id));
      return collects || done.length === step.ns.length;
    }
    return true;
  });
  const succeeds = isComplete && !isCancelled;
  assert.deepEqual(run.notUndone?.toSorted() ?? [], succeeds ? [] : notUndone, `What ${name} did not undo`);
  if (!succeeds) for (const compensation of compensations) deliver(compensation);

  const [has, wants] = [
    [run.status, run.result],
    succeeds
      ? ['succeeded', seen]
      : [isCancelled && notUndone.length > 0 ? 'partly-compensated' : 'compensated', undefined],
  ].map((end) => JSON.stringify(end));
  assert.equal(has, wants, `The run ${name} ended as ${has}, and in the model as ${wants}`);
}

/** Whether an event cancelled the run. No step may begin, and the run may not succeed, after such an event. */
function checkCancellation(model: Model, workflow: WorkflowDesign, key: string, run: Run): boolean {
  const { name, cancelOn } = workflow;
  if (!cancelOn) return false;
  const all = eventsFor(model, workflow, cancelOn, key);
  const [first] = all;
  const isCancelled = run.reason === `${cancelOn} cancelled it`;
  assert.ok(first || !isCancelled, `Nothing cancelled ${name}/${key}`);
  const lateFrom = Math.min(...all.map(({ by }) => by)) + 2 * SKEW_MS;
  const late = workflow.steps.find(
    (_, index) => Date.parse(shownStep(run, `step${index}`)?.startedAt ?? '') > lateFrom,
  );
  assert.ok(!late, `${name}/${key} began a step after ${first?.id}`);
  assert.ok(
    run.status !== 'succeeded' || Date.parse(run.endedAt) <= lateFrom,
    `${name}/${key} ignored ${first?.id}`,
  );
  return isCancelled;
}

function shownStep(run: Run | undefined, name: string): Run['steps'][number] | undefined {
  return run?.steps.find((step) => step.name === name);
}

/** The id of the message that a wait takes, or undefined if its deadline passes. */
function winnerOf(
  name: string,
  { hours, or }: WaitDesign,
  arrivals: readonly Arrival[],
  shown: Run['steps'][number] | undefined,
): string | undefined {
  assert.ok(shown?.deadline && shown.endedAt, `${name} has not begun, or has not ended`);
  const [startedAt, deadline, endedAt] = [shown.startedAt, shown.deadline, shown.endedAt].map(Date.parse);
  assert.ok(Math.abs(deadline - startedAt - hours * HOUR_MS) <= SKEW_MS, `${name} has the wrong deadline`);
  if (shown.status === 'succeeded') {
    // The API shows no exact time of storing, so a race is checked against the span in which each message was stored.
    const winner = or ? arrivals.find(({ id }) => id === shown.result?.id) : arrivals[0];
    assert.ok(winner && winner.from < deadline + SKEW_MS, `${name} took a message, and none came in time`);
    const earlier = or && arrivals.find(({ by }) => by < winner.from - 2 * SKEW_MS);
    assert.ok(!earlier, `${name} took ${winner.id}, though ${earlier?.id} came first`);
    return winner.id;
  }
  const inTime = arrivals.find(({ by }) => by < deadline - SKEW_MS);
  const early = inTime && (deadline - inTime.by) / 1000;
  assert.ok(
    !inTime,
    `${name} timed out, though ${inTime?.id} was acknowledged ${early} s before its deadline`,
  );
  assert.ok(endedAt >= deadline - 2 * SKEW_MS, `${name} timed out before its deadline`);
  return undefined;
}

/** What a wait may take, the oldest first. */
function arrivalsFor(
  model: Model,
  workflow: WorkflowDesign,
  { kind, type }: WaitDesign,
  key: string,
): Arrival[] {
  if (kind === 'event') return eventsFor(model, workflow, type, workflow.keyed ? otherKey(key) : key);
  return callsOf(model, kind === 'task' ? `${workflow.name}/${type}` : type, key)
    .filter(({ answer }) => answer === 'stored' || answer === 'run-ended')
    .map(arrivalOf);
}

/** A delayed event counts from the time at which it is due. */
function arrivalOf({ message: { data, deliverAt }, sentAt, acknowledgedAt }: Call): Arrival {
  const due = deliverAt ? Date.parse(deliverAt) : 0;
  return { id: data.id, from: Math.max(sentAt, due), by: Math.max(acknowledgedAt, due) };
}

function callsOf({ calls }: Model, type: string, key: string): Call[] {
  return calls.filter(({ message }) => message.type === type && message.data.key === key);
}

function eventsFor(model: Model, workflow: WorkflowDesign, type: string, key: string): Arrival[] {
  const { app, outcome } = model;
  return outcome.logs[logOf(app, { type, data: { key } })]
    .filter((event) => event.type === type && isHeard(app, idOf(workflow), event))
    .map(({ data: { id }, time }) => {
      const call = callsOf(model, type, key).find(({ message }) => message.data.id === id);
      // A handler's event counts from the handler's commit, and the API shows no exact time for that.
      return call
        ? { ...arrivalOf(call), deliveredBy: call.message.deliverAt && Date.parse(time) + SKEW_MS }
        : { id, from: Date.parse(time) - SLOWEST_MS, by: Date.parse(time) + SLOWEST_MS };
    });
}

/** A signal or an answer may be refused only if there was no run, or no open task, to take it. */
function checkSignals(
  model: Model,
  { name, steps }: WorkflowDesign,
  key: string,
  start: Arrival | undefined,
  run: Run | undefined,
): void {
  // A run that is being compensated has no more use for a signal.
  const lastStep = steps.map((_, index) => shownStep(run, `step${index}`)).findLast(Boolean);
  for (const step of steps) {
    if (step.kind !== 'signal' && step.kind !== 'task') continue;
    const isTask = step.kind === 'task';
    const end = isTask ? shownStep(run, step.type)?.deadline : lastStep?.endedAt;
    for (const call of callsOf(model, isTask ? `${name}/${step.type}` : step.type, key)) {
      const { answer, sentAt, answeredAt } = call;
      const reasons = {
        stored: start !== undefined && sentAt < Date.parse(end ?? '') + (isTask ? SKEW_MS : SLOWEST_MS),
        'unknown-run': !start || Math.max(start.by, start.deliveredBy ?? 0) > sentAt,
        [isTask ? 'task-closed' : 'run-ended']: answeredAt >= Date.parse(end ?? '') - SKEW_MS,
      };
      assert.ok(reasons[answer], `${call.message.data.id} for ${name}/${key} was answered with ${answer}`);
    }
  }
}
