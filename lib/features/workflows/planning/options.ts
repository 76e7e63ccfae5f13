import {
  anything,
  func,
  functionOptions,
  isRecord,
  message,
  messageList,
  oneOf,
  optional,
  options,
  type Planner,
  present,
  type Shape,
  schema,
  text,
} from '../../../core/planning/index.ts';
import type * as Flow from '../../../model/workflows/steps.ts';
import { everyBlock } from '../../../model/workflows/steps.ts';
import type { Workflow } from '../../../model/workflows/workflow.ts';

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
  { ...functionOptions, name: text, heardBy: anything, on: messageList, input: optional(schema) },
  'kind',
  'start',
  'versions',
  'emits',
);

export const workflowOptions: Planner['options'] = {
  workflow: (value, path) => [
    ...workflow(value, path),
    ...steps(isRecord(value) ? value.versions : undefined, 'steps'),
  ],
};
