import { isRecord } from '../../../core/contracts/index.ts';
import {
  anything,
  flag,
  func,
  functionOptions,
  is,
  keepOption,
  listOf,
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
import { isMessageType } from '../../../model/app.ts';
import type * as Flow from '../../../model/workflows/steps.ts';
import { everyBlock } from '../../../model/workflows/steps.ts';
import type { Workflow } from '../../../model/workflows/workflow.ts';
import { MAX_CONCURRENCY } from '../steps/exchange.ts';

const send = { key: optional(func) };

const compensation = optional(options<Flow.Compensation>({ command: message, data: func }));

const compensate: Shape = (value, path) => (value === false ? [] : compensation(value, path));

const concurrency = is(
  `a whole number from 1 to ${MAX_CONCURRENCY}`,
  (value) => Number.isInteger(value) && Number(value) >= 1 && Number(value) <= MAX_CONCURRENCY,
);

const isEvent = (value: unknown): boolean => isMessageType(value) && value.kind === 'event';

const deadline = { seconds: anything, onTimeout: optional(oneOf('fail', 'continue')) };

const SENT = ['kind', 'name', 'type', 'data'] as const;

type Sent = (typeof SENT)[number];

type Recovery = 'recover' | 'retry' | 'atMost';

/** The steps that take options. */
const STEPS: Partial<Record<Flow.Block['kind'], Shape>> = {
  send: options<Omit<Flow.SendStep, 'concurrency' | 'onRefusal'>, Sent>(
    { ...send, compensate, recover: anything, retry: optional(func), atMost: anything },
    ...SENT,
  ),
  each: options<Omit<Flow.SendStep, Recovery>, Sent>(
    {
      ...send,
      compensate,
      concurrency: optional(concurrency),
      onRefusal: optional(oneOf('fail', 'collect')),
    },
    ...SENT,
  ),
  publish: options<Pick<Flow.SendStep, Sent | 'key'>, Sent>(send, ...SENT),
  wait: options<Flow.WaitStep, 'kind' | 'name' | 'types' | 'isRace'>(
    { ...deadline, ...send },
    'kind',
    'name',
    'types',
    'isRace',
  ),
  ask: options<Flow.AskStep, 'kind' | 'name'>(
    { ...deadline, title: present, data: optional(func), answer: schema, allow: optional(func) },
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

const ofRun = is('a function of the run', (value) => typeof value === 'function');

const someMessages = is('a list of events and signals', (value) => Array.isArray(value) && value.length > 0);

/** Checks the arguments that a run would otherwise first use when it reaches the step, perhaps weeks later. */
function argumentProblems(block: Flow.Block): string[] {
  switch (block.kind) {
    case 'send':
    case 'publish':
      return ofRun(block.data, `${block.name}.data`);
    case 'each':
      return ofRun(block.data, `${block.name}.list`);
    case 'wait':
      return block.isRace ? someMessages(block.types, `${block.name}.messages`) : [];
    case 'call':
      return ofRun(block.input, `${block.name}.input`);
    case 'branch':
      return ofRun(block.test, 'branch.test');
    default:
      return [];
  }
}

function versionProblems({ blocks, result }: Flow.Steps): string[] {
  return [
    ...everyBlock(blocks).flatMap((block) => [
      ...argumentProblems(block),
      ...(STEPS[block.kind]?.(block, 'name' in block ? block.name : block.kind) ?? []),
    ]),
    ...optional(ofRun)(result, 'returns'),
  ];
}

const steps: Shape = (versions, path) =>
  Array.isArray(versions) ? versions.flatMap(versionProblems) : present(undefined, path);

const start = optional(is('one event, and not a list', isMessageType));

const workflow = options<Workflow, 'kind' | 'start' | 'versions' | 'emits' | 'takes'>(
  {
    ...functionOptions,
    name: text,
    heardBy: anything,
    cancelOn: optional(listOf(is('an event', isEvent))),
    startAgain: optional(flag),
    keep: keepOption,
    on: messageList,
    input: optional(schema),
  },
  'kind',
  'start',
  'versions',
  'emits',
);

export const workflowOptions: Planner['options'] = {
  workflow(value, path) {
    const given = isRecord(value) ? value : {};
    // The declared `on` is derived from `start`, so it would report the same mistake as `on[0]`.
    const startProblems = start(given.start, 'on');
    return [
      ...(startProblems.length > 0 ? startProblems : workflow(value, path)),
      ...steps(given.versions, 'steps'),
    ];
  },
};
