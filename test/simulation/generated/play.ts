import assert from 'node:assert/strict';
import type { Envelope } from 'baton-events';
import type { Simulation } from 'baton-events/testing';
import { PLANNED_FAILURE, type Types } from './build.ts';
import {
  type Action,
  type AppDesign,
  type Data,
  type Design,
  idOf,
  isWait,
  KEYS,
  type LastMinute,
  type Message,
  subscribersOf,
} from './design.ts';
import { dataOf, edited, HOUR_MS, otherKey, type State, startOf } from './functions.ts';

/** One message of a caller, with what the caller was told. */
export interface Call {
  readonly caller: string;
  readonly message: Message;
  readonly sentAt: number;
  readonly acknowledgedAt: number;
  readonly answeredAt: number;
  /** `stored`, a command's result, or the code of an error. */
  readonly answer: string;
}

export interface Run {
  readonly status: string;
  readonly reason?: string;
  readonly number?: number;
  readonly notUndone?: readonly string[];
  readonly result?: unknown;
  readonly endedAt?: string;
  readonly steps: readonly {
    name: string;
    type?: string;
    status: string;
    startedAt: string;
    endedAt?: string;
    deadline?: string;
    result?: Data;
  }[];
}

/** All that the API shows of an app that has come to rest. */
export interface Outcome {
  /** By `stream/key`. */
  readonly logs: Record<string, Envelope<string, Data>[]>;
  /** By `stream/key`, and for a past state by `stream/key?sequence=N`. */
  readonly states: Record<string, State>;
  /** By view, and then by key. */
  readonly rows: Record<string, Record<string, State>>;
  /** By `workflow/key`. */
  readonly runs: Record<string, Run | undefined>;
  /** The subscriber and the message of each open incident. */
  readonly incidents: string[];
}

/** A pause at a deadline lasts this long past it. */
const PAUSE_MS = 600_000;

/** An app is finite, so it runs out of incidents long before this. */
const MAX_ROUNDS_OF_INCIDENTS = 100;
const MAX_HOURS_FOR_REPLY = 6;

/** Plays the scenario, and gives what the callers did, in the order in which they were answered. */
export async function play(simulation: Simulation, { app, days }: Design, types: Types): Promise<Call[]> {
  const calls: Call[] = [];
  const now = (): number => simulation.now().getTime();
  const advanceTo = (time: number) => simulation.advance(Math.max(time - now(), 0) / 1000);

  async function call(caller: string, messages: readonly Message[], request: () => Promise<string>) {
    const sentAt = now();
    const answer = await request();
    const times = { sentAt, acknowledgedAt: now(), answeredAt: now() };
    calls.push(...messages.map((message) => ({ caller, message, answer, ...times })));
  }

  async function post(path: string, body: unknown, allowed: readonly number[]): Promise<string> {
    const answer = await simulation.post<{ code: string }>(path, body);
    assert.ok(allowed.includes(answer.status), `POST ${path} gave ${JSON.stringify(answer.body)}`);
    return answer.status < 400 ? 'stored' : answer.body.code;
  }

  async function act(caller: string, action: Action): Promise<void> {
    if (action.kind === 'rebuild') {
      await post(`/rebuilds/${action.view}`, {}, [202, 409]);
    } else if (action.kind === 'publish') {
      const events = action.events.map((event) => ({ ...event, id: event.data.id }));
      await call(caller, action.events, () => post('/events', events, [202]));
    } else {
      const { type, data } = action.command;
      await call(caller, [action.command], () =>
        simulation.send(types[type], data, { idempotencyKey: data.id }).then(
          (result) => result ?? 'stored',
          (error) => error.code ?? Promise.reject(error),
        ),
      );
    }
  }

  /** The caller takes a 202, and asks for the reply once `meanwhile` is over. */
  async function signal(message: Message, meanwhile: () => Promise<void>): Promise<void> {
    const sentAt = now();
    const { body } = await simulation.post(`/commands/${message.type}?wait=0`, message.data);
    const acknowledgedAt = now();
    await meanwhile();
    async function askLater() {
      await simulation.advance(HOUR_MS / 1000);
      return simulation.get(`/replies/${body.correlationId}`);
    }
    let reply = await askLater();
    // A lost wake-up needs a reconciliation, which can take hours if most of its calls are throttled.
    for (let hours = 1; reply.status === 202 && hours < MAX_HOURS_FOR_REPLY; hours++)
      reply = await askLater();
    const answer = reply.status === 200 ? 'stored' : reply.body.code;
    calls.push({ caller: message.data.id, message, sentAt, acknowledgedAt, answeredAt: now(), answer });
  }

  async function answerTask(task: string, data: Data): Promise<string> {
    const path = `/tasks/${encodeURIComponent(task)}`;
    const answer = await post(path, data, [200, 409]);
    // An answer that had to be sent again finds the task closed by its first try.
    return answer !== 'stored' && (await simulation.get(path)).body.answer?.id === data.id
      ? 'stored'
      : answer;
  }

  async function actLate(day: number, { workflow: name, key, seconds, paused, delayed }: LastMinute) {
    const workflow = app.workflows.find((one) => one.name === name);
    const open = (await runOf(simulation, name, key))?.steps.find(({ endedAt }) => !endedAt);
    const step = workflow?.steps.find((_, index) => `step${index}` === open?.name);
    const deadline = Date.parse(open?.deadline ?? '');
    if (!step || !isWait(step) || deadline > startOf(day) + 13 * HOUR_MS) return;
    const id = `d${day}${name}${key}`;
    const time = deadline - seconds * 1000;
    const data = dataOf({
      id,
      key: step.kind === 'event' && workflow.keyed ? otherKey(key) : key,
      n: 0,
      hops: 0,
    });
    if (step.kind === 'task') {
      const task = await taskOf(simulation, name, key);
      await advanceTo(time);
      return call(id, [{ type: `${name}/${step.type}`, data }], () => answerTask(task, data));
    }

    const subscriber = `/subscribers/${idOf(workflow)}${step.kind === 'event' ? '._events' : ''}`;
    const resume = async (): Promise<void> => {
      if (!paused) return;
      await advanceTo(deadline + PAUSE_MS);
      await post(`${subscriber}/resume`, {}, [200, 202, 409]);
    };
    if (paused) await post(`${subscriber}/pause`, {}, [200, 202, 409]);
    const deliverAt = step.kind === 'event' && delayed ? new Date(time).toISOString() : undefined;
    if (!deliverAt) await advanceTo(time);
    if (step.kind === 'signal') return signal({ type: step.type, data }, resume);
    await act(id, { kind: 'publish', events: [{ type: step.type, data, deliverAt }] });
    await resume();
  }

  /** Lets time pass and resolves the planned incidents, until there are no more. */
  async function workOff(seconds: number): Promise<void> {
    for (let round = 0; round < MAX_ROUNDS_OF_INCIDENTS; round++) {
      await simulation.advance(seconds);
      await simulation.settle();
      let resolved = 0;
      for (const { id, subscriber, event, error } of await simulation.incidents()) {
        const end = subscribersOf(app).find((one) => idOf(one) === subscriber)?.failure?.end;
        if (error.message !== PLANNED_FAILURE || end === 'leave') continue;
        const [verb, body] = end === 'edit' ? ['retry', { data: edited(event.data) }] : ['discard', {}];
        await post(`/incidents/${encodeURIComponent(id)}/${verb}`, body, [200, 202, 409]);
        resolved++;
      }
      if (resolved === 0) return;
    }
    assert.fail('Incidents keep coming');
  }

  for (const [day, { callers, lastMinute }] of days.entries()) {
    await advanceTo(startOf(day));
    await Promise.all(
      callers.map(async (actions, index) => {
        for (const action of actions) await act(`caller ${index} of day ${day}`, action);
      }),
    );
    await workOff(900);
    assert.ok(now() < startOf(day + 1), 'The work of one day ran into the next');
    await Promise.all(lastMinute.map((late) => actLate(day, late)));
  }
  await workOff(60 * 86_400);
  return calls;
}

async function runOf(simulation: Simulation, workflow: string, key: string): Promise<Run | undefined> {
  const { status, body } = await simulation.get<Run>(`/workflows/${workflow}/runs/${key}`);
  return status === 404 ? undefined : body;
}

async function taskOf(simulation: Simulation, workflow: string, key: string): Promise<string> {
  for (let query = ''; ; ) {
    const { body } = await simulation.get(`/tasks${query}`);
    const task = body.tasks.find((one) => one.workflow === workflow && one.key === key);
    if (task) return task.id;
    assert.ok(body.cursor, `The open task of ${workflow}/${key} is not listed`);
    query = `?cursor=${encodeURIComponent(body.cursor)}`;
  }
}

export async function observe(simulation: Simulation, app: AppDesign): Promise<Outcome> {
  const open = await simulation.incidents();
  const incidents = open.map(({ subscriber, event }) => `${subscriber} ${event.data?.id}`).sort();
  const outcome: Outcome = { logs: {}, states: {}, rows: {}, runs: {}, incidents };
  for (const key of KEYS) {
    for (const stream of new Set(app.events.map((event) => event.stream)))
      outcome.logs[`${stream}/${key}`] = await simulation.log(stream, key);
    for (const { stream } of app.aggregates) {
      const log = `${stream}/${key}`;
      const { length } = outcome.logs[log];
      for (const path of length > 0 ? [log, `${log}?sequence=${Math.ceil(length / 2)}`] : [])
        outcome.states[path] = (await simulation.get(`/states/${path}`)).body.state;
    }
    for (const { name } of app.workflows) outcome.runs[`${name}/${key}`] = await runOf(simulation, name, key);
  }
  for (const { name } of app.views) {
    const { body } = await simulation.get(`/views/${name}`);
    outcome.rows[name] = Object.fromEntries(body.items.map(({ key, value }) => [key, value]));
  }
  return outcome;
}
