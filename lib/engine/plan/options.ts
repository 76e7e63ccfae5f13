// The types catch these mistakes too, but nothing checks types when an app is loaded.
import type { Aggregate } from '../../model/aggregate.ts';
import { type App, isMessageType } from '../../model/app.ts';
import type { CommandTypeOptions, EventOptions } from '../../model/messages.ts';
import type { Processor } from '../../model/processor.ts';
import type { Repair } from '../../model/repair.ts';
import type { Retired, Retirement } from '../../model/retired.ts';
import type { AppRoute } from '../../model/route.ts';
import type { Schedule } from '../../model/schedule.ts';
import type { Schema } from '../../model/schema.ts';
import type { ExtraGrant, Secret, Service } from '../../model/services.ts';
import type { Source } from '../../model/source.ts';
import type { FunctionSettings } from '../../model/subscriber.ts';
import type { Topic } from '../../model/topics/topic.ts';
import type { ExternalProjection, Projection, Query } from '../../model/views/index.ts';
import type { AnyIndex } from '../../model/views/projection.ts';
import type * as Flow from '../../model/workflows/steps.ts';
import { everyBlock } from '../../model/workflows/steps.ts';
import type { Workflow } from '../../model/workflows/workflow.ts';
import {
  anything,
  flag,
  func,
  is,
  isRecord,
  listOf,
  message,
  number,
  oneOf,
  optional,
  options,
  present,
  record,
  recordOf,
  type Shape,
  schema,
  text,
} from './shapes.ts';

const messages = listOf(message);
const description = optional(text);
const grants = listOf(options<ExtraGrant>({ actions: listOf(text), resources: listOf(text) }));

const lambda = optional(
  options<FunctionSettings>({
    memoryMb: optional(number),
    timeoutSeconds: optional(number),
    concurrency: optional(number),
    environment: optional(recordOf(optional(text))),
    vpc: optional(flag),
    unbundled: optional(listOf(text)),
    grants: optional(grants),
  }),
);

const uses: Shape = recordOf((used, path) => {
  const kind = isRecord(used) ? used.kind : undefined;
  if (kind === 'service') return service(used, path);
  return kind === 'secret' ? secret(used, path) : [`\`${path}\` must be a service or a secret`];
});
const service = options<Service, 'kind' | 'name'>(
  { uses, grants, environment: listOf(text), create: func },
  'kind',
  'name',
);
const secret = options<Secret, 'kind' | 'name'>(
  { store: oneOf('secrets-manager', 'ssm'), localValue: optional(text) },
  'kind',
  'name',
);

const home = oneOf('log', 'outbox', 'item');
const progress = optional((value, path) => (isRecord(value) ? recordOf(home) : home)(value, path));
const reads = recordOf(record);
const deployed = { description, formerly: optional(text), lambda };
const subscriber = { ...deployed, retry: anything };
const handler = { ...subscriber, emits: messages, uses, reads, handle: func };

const index = options<AnyIndex>({
  by: optional(listOf(text)),
  sort: optional(text),
  as: optional(oneOf('number', 'text', 'time')),
});

const send = { key: optional(func) };
const compensate = optional(options<Flow.Compensation>({ command: message, data: func }));
const deadline = { seconds: anything, onTimeout: optional(oneOf('fail', 'continue')) };
const SENT = ['kind', 'name', 'type', 'data'] as const;
type Sent = (typeof SENT)[number];
type Recovery = 'recover' | 'retry' | 'atMost';

/** The steps that take options. */
const STEPS: Partial<Record<Flow.Block['kind'], Shape>> = {
  send: options<Flow.SendStep, Sent>(
    { ...send, compensate, recover: anything, retry: optional(func), atMost: anything },
    ...SENT,
  ),
  each: options<Omit<Flow.SendStep, Recovery>, Sent>({ ...send, compensate }, ...SENT),
  publish: options<Pick<Flow.SendStep, Sent | 'key'>, Sent>(send, ...SENT),
  wait: options<Flow.WaitStep, 'kind' | 'name' | 'type'>({ ...deadline, ...send }, 'kind', 'name', 'type'),
  ask: options<Flow.AskStep, 'kind' | 'name'>(
    { ...deadline, title: present, data: optional(func), answer: schema },
    'kind',
    'name',
  ),
  call: options<Flow.CallStep, 'kind' | 'name' | 'workflow' | 'input'>(
    send,
    'kind',
    'name',
    'workflow',
    'input',
  ),
  repeat: options<Extract<Flow.Block, { kind: 'repeat' }>, 'kind' | 'body'>(
    { until: func, atMost: anything },
    'kind',
    'body',
  ),
};

const steps: Shape = (versions, path) =>
  Array.isArray(versions)
    ? versions
        .flatMap(({ blocks }: Flow.Steps) => everyBlock(blocks))
        .flatMap((block) => STEPS[block.kind]?.(block, 'name' in block ? block.name : block.kind) ?? [])
    : present(undefined, path);

const workflow = options<Workflow, 'kind' | 'start' | 'versions' | 'emits' | 'takes'>(
  { ...deployed, name: text, heardBy: anything, on: messages, input: optional(schema) },
  'kind',
  'start',
  'versions',
  'emits',
);

const DEFINITIONS = new Map<unknown, Shape>(
  Object.entries<Shape>({
    processor: options<Processor, 'kind'>({ on: messages, ...handler, ordered: flag, progress }, 'kind'),
    schedule: options<Schedule, 'kind'>({ cron: text, timeZone: text, ...handler, progress }, 'kind'),
    source: options<Source, 'kind'>(
      { bus: text, pattern: record, detail: schema, idOf: func, ...handler },
      'kind',
    ),
    aggregate: options<Aggregate, 'kind' | 'reader'>(
      {
        stream: text,
        on: messages,
        events: messages,
        sends: messages,
        initial: anything,
        snapshotEvery: anything,
        reads,
        consult: optional(func),
        decide: func,
        evolve: func,
        ...subscriber,
      },
      'kind',
    ),
    projection: options<Projection, 'kind' | 'reader'>(
      {
        name: text,
        on: messages,
        key: optional(func),
        initial: anything,
        evolve: func,
        indexes: listOf(index),
        ...subscriber,
      },
      'kind',
    ),
    'external-projection': options<ExternalProjection, 'kind'>(
      {
        name: text,
        on: messages,
        uses,
        write: func,
        activate: optional(func),
        drop: optional(func),
        ...subscriber,
      },
      'kind',
    ),
    query: options<Query, 'kind' | 'reader'>(
      {
        name: text,
        description,
        data: schema,
        result: schema,
        reads,
        shared: flag,
        open: flag,
        handle: func,
      },
      'kind',
    ),
    repair: options<Repair, 'kind'>(
      { on: messages, uses, rules: recordOf(func), description, lambda },
      'kind',
    ),
    route: options<AppRoute, 'kind'>(
      {
        method: oneOf('POST', 'PUT'),
        path: text,
        description,
        emits: messages,
        uses,
        verify: optional(func),
        handle: func,
      },
      'kind',
    ),
    topic: options<Topic, 'kind'>(
      {
        name: optional(text),
        partitions: number,
        schema: anything,
        on: listOf(is('an event or a pattern', (entry) => typeof entry === 'string' || isMessageType(entry))),
        where: optional(func),
        open: flag,
        ...deployed,
      },
      'kind',
    ),
    retired: options<Retired, 'kind'>(
      { retirements: listOf(options<Retirement>({ subscriber: text, types: optional(listOf(text)) })) },
      'kind',
    ),
    workflow: (value, path) => [
      ...workflow(value, path),
      ...steps(isRecord(value) ? value.versions : undefined, 'steps'),
    ],
  }),
);

const anyMessage = {
  data: schema,
  key: optional(is("a field's name or a function", (key) => ['string', 'function'].includes(typeof key))),
  description,
  shared: optional(flag),
  open: optional(flag),
  version: optional(is('a whole number from 1', (value) => Number.isInteger(value) && Number(value) >= 1)),
  upcast: optional(recordOf(func)),
};

const MESSAGES = {
  event: options<EventOptions<Schema>>({ stream: text, ...anyMessage }),
  command: options<CommandTypeOptions<Schema, Schema, string>>({
    ...anyMessage,
    result: optional(schema),
    refusals: optional(listOf(text)),
  }),
};

/** Options that are unknown, missing or of the wrong type. The other checks take it that there are none. */
export function optionProblems({ declared, messages: types }: App): string[] {
  return [
    ...declared.flatMap(({ file, definition }) =>
      (DEFINITIONS.get(definition.kind)?.(definition, '') ?? []).map((problem) => `${file}: ${problem}`),
    ),
    ...types.flatMap(({ file, type }) =>
      MESSAGES[type.kind](type.options, '').map((problem) => `${file}: ${type.type}: ${problem}`),
    ),
  ];
}

/** Whether one of Baton's functions made this value. An app's own data may have a `kind` too, but lacks the rest. */
export function isDeclaration(value: unknown): value is { readonly kind: string } {
  const problems = isRecord(value) ? DEFINITIONS.get(value.kind)?.(value, '') : undefined;
  return problems?.every((problem) => !problem.endsWith('is missing')) ?? false;
}
