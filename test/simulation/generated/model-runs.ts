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
}

/** What a step's handler returns reaches processors and workflows only if the step's workflow says so. */
export function isHeard({ workflows }: AppDesign, subscriber: string, { data }: Message): boolean {
  return workflows.find(({ name }) => name === data.workflow)?.heardBy[subscriber] ?? true;
}

export function checkRun(model: Model, workflow: WorkflowDesign, key: string): void {
  const name = `${workflow.name}/${key}`;
  const run = model.outcome.runs[name];
  const [start] = eventsFor(model, workflow, workflow.on, key);
  checkSignals(model, workflow, key, start, run);
  assert.equal(
    run !== undefined,
    start !== undefined,
    `The run ${name} ${run ? 'has no cause' : 'is missing'}`,
  );
  if (!run) return;

  const seen: unknown[] = [start.id];
  const taken = new Set<string>();
  const compensations: Message[][] = [];
  let time = start.from - SKEW_MS;
  let rank = 0;
  /** The messages of one step are sent side by side. Gives those that were carried out. */
  function deliver(messages: readonly Message[]): Message[] {
    const places = [{ line: `steps of ${name}`, rank: rank++ }];
    return messages.filter((message) => model.deliver(message, places, time) === message.data.id);
  }

  const succeeds = workflow.steps.every((step, index) => {
    const stepName = `step${index}`;
    if (step.kind === 'sleep') {
      time += step.seconds * 1000 - 2 * SKEW_MS;
    } else if (isWait(step)) {
      const oldest = arrivalsFor(model, workflow, step, key).filter(({ id }) => !taken.has(id));
      const shown = shownStep(run, stepName);
      const id = winnerOf(`${stepName} of ${name}`, step, oldest, shown);
      if (id) taken.add(id);
      seen.push(id ?? null);
      return id !== undefined || step.onTimeout === 'continue';
    } else if (step.kind === 'publish') {
      deliver([{ type: step.type, data: stepData(workflow, key, stepName, step.n, seen) }]);
    } else {
      const { type, compensate } = step;
      const done = deliver(commandsOf(workflow, key, index, seen).map((data) => ({ type, data })));
      if (compensate)
        compensations.unshift(
          done.map(({ data }) => ({ type: compensate, data: compensationOf(data, data.id) })),
        );
      seen.push(...done.map(({ data }) => data.id));
      return done.length === step.ns.length;
    }
    return true;
  });
  if (!succeeds) for (const compensation of compensations) deliver(compensation);

  const [has, wants] = [
    [run.status, run.result],
    succeeds ? ['succeeded', seen] : ['compensated', undefined],
  ].map((end) => JSON.stringify(end));
  assert.equal(has, wants, `The run ${name} ended as ${has}, and in the model as ${wants}`);
}

function shownStep(run: Run | undefined, name: string): Run['steps'][number] | undefined {
  return run?.steps.find((step) => step.name === name);
}

/** The id of the message that a wait takes, or undefined if its deadline passes. */
function winnerOf(
  name: string,
  { hours }: WaitDesign,
  arrivals: readonly Arrival[],
  shown: Run['steps'][number] | undefined,
): string | undefined {
  assert.ok(shown?.deadline && shown.endedAt, `${name} has not begun, or has not ended`);
  const [startedAt, deadline, endedAt] = [shown.startedAt, shown.deadline, shown.endedAt].map(Date.parse);
  assert.ok(Math.abs(deadline - startedAt - hours * HOUR_MS) <= SKEW_MS, `${name} has the wrong deadline`);
  if (shown.status === 'succeeded') {
    const [oldest] = arrivals;
    assert.ok(oldest && oldest.from < deadline + SKEW_MS, `${name} took a message, and none came in time`);
    return oldest.id;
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
        ? arrivalOf(call)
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
        'unknown-run': !start || start.by > sentAt,
        [isTask ? 'task-closed' : 'run-ended']: answeredAt >= Date.parse(end ?? '') - SKEW_MS,
      };
      assert.ok(reasons[answer], `${call.message.data.id} for ${name}/${key} was answered with ${answer}`);
    }
  }
}
