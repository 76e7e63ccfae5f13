import type { App } from '../../model/app.ts';
import { isMessageType } from '../../model/app.ts';
import type { CommandTypeOptions, EventOptions } from '../../model/declare-message.ts';
import { type Keep, MAX_KEEP_DAYS } from '../../model/keep.ts';
import type { Concurrency, Throttle } from '../../model/limits.ts';
import type { PersonalCommand, PersonalEvent } from '../../model/personal.ts';
import type { Retired, Retirement } from '../../model/retired.ts';
import type { Schema } from '../../model/schema.ts';
import type { ExtraGrant, Secret, Service } from '../../model/services.ts';
import type { FunctionSettings } from '../../model/subscriber.ts';
import { isRecord } from '../contracts/basic-checks.ts';
import { limits } from '../ports/limits.ts';
import {
  anything,
  flag,
  func,
  is,
  listOf,
  message,
  number,
  oneOf,
  optional,
  options,
  record,
  recordOf,
  type Shape,
  schema,
  text,
} from './shapes.ts';

export const messageList = listOf(message);
const event = is('an event', (value) => isMessageType(value) && value.kind === 'event');
export const eventList: Shape = (value, path) =>
  Array.isArray(value) && value.length === 0 ? [`\`${path}\` is empty`] : listOf(event)(value, path);
export const descriptionOption = optional(text);
const grants = listOf(options<ExtraGrant>({ actions: listOf(text), resources: listOf(text) }));

const hasFunction = (value: unknown, name: string): boolean => typeof Object(value)[name] === 'function';

const middleware = is('a middy middleware: an object with `before`, `after` or `onError`', (value) =>
  ['before', 'after', 'onError'].some((hook) => hasFunction(value, hook)),
);

export const loggerOption = optional(
  is('a logger with `debug`, `info`, `warn` and `error`', (value) =>
    ['debug', 'info', 'warn', 'error'].every((level) => hasFunction(value, level)),
  ),
);

export const lambdaOption = optional(
  options<FunctionSettings>({
    memoryMb: optional(number),
    timeoutSeconds: optional(number),
    concurrency: optional(number),
    environment: optional(recordOf(optional(text))),
    vpc: optional(flag),
    unbundled: optional(listOf(text)),
    grants: optional(grants),
    middleware: optional(listOf(middleware)),
  }),
);

const fieldOrFunction = is("a field's name or a function", (key) =>
  ['string', 'function'].includes(typeof key),
);

function countUpTo(most: number): Shape {
  return is(
    `a whole number from 1 to ${most.toLocaleString('en')}`,
    (value) => Number.isInteger(value) && Number(value) >= 1 && Number(value) <= most,
  );
}

export const throttleOption = optional(
  options<Throttle>({
    runs: countUpTo(1_000_000),
    seconds: is(
      'from 1 to 2,678,400, which is 31 days',
      (value) => typeof value === 'number' && value >= 1 && value <= 31 * 86_400,
    ),
    by: optional(fieldOrFunction),
  }),
);

export const concurrencyOption = optional(
  options<Concurrency>({ limit: countUpTo(1000), by: optional(fieldOrFunction) }),
);

export const usesOption: Shape = recordOf((used, path) => {
  const kind = isRecord(used) ? used.kind : undefined;
  if (kind === 'service') return service(used, path);
  return kind === 'secret' ? secret(used, path) : [`\`${path}\` must be a service or a secret`];
});
const service = options<Service, 'kind' | 'name'>(
  { uses: usesOption, grants, environment: listOf(text), throttle: throttleOption, create: func },
  'kind',
  'name',
);
const secret = options<Secret, 'kind' | 'name'>(
  { store: oneOf('secrets-manager', 'ssm'), localValue: optional(text) },
  'kind',
  'name',
);

const location = oneOf('log', 'outbox', 'item');
export const progressOption = optional((value, path) =>
  (isRecord(value) ? recordOf(location) : location)(value, path),
);
export const waitOption = is(
  `a number of seconds above 0, and at most ${limits.delayDays} days`,
  (value) => typeof value === 'number' && value > 0 && value <= limits.delayDays * 86_400,
);
export const keepOption = optional(
  options<Keep>({
    days: is(
      'a whole number from 1 to 36,500',
      (days) => Number.isInteger(days) && Number(days) >= 1 && Number(days) <= MAX_KEEP_DAYS,
    ),
  }),
);
export const readsOption = recordOf(record);
export const functionOptions = {
  description: descriptionOption,
  formerly: optional(text),
  lambda: lambdaOption,
};
export const subscriberOptions = { ...functionOptions, retry: anything };
export const handlerOptions = {
  ...subscriberOptions,
  emits: messageList,
  uses: usesOption,
  reads: readsOption,
  logger: loggerOption,
  handle: func,
};

const personal = { subject: fieldOrFunction, erase: func };

const anyMessage = {
  data: schema,
  key: optional(fieldOrFunction),
  description: descriptionOption,
  shared: optional(flag),
  open: optional(flag),
  version: optional(is('a whole number from 1', (value) => Number.isInteger(value) && Number(value) >= 1)),
  upcast: optional(recordOf(func)),
};

const MESSAGES = {
  event: options<EventOptions<Schema>>({
    stream: text,
    ...anyMessage,
    personal: optional(options<PersonalEvent>({ ...personal, announce: optional(func) })),
  }),
  command: options<CommandTypeOptions<Schema, Schema, string>>({
    ...anyMessage,
    result: optional(schema),
    refusals: optional(listOf(text)),
    allow: optional(func),
    keep: keepOption,
    personal: optional(options<PersonalCommand>({ ...personal, eraseResult: optional(func) })),
  }),
};

/** The options of every kind of declaration. */
export type ShapesByKind = ReadonlyMap<unknown, Shape>;

/** Version 0.1.0 keeps no options on a type, so it would silently drop `personal`. */
const OLD_COPY =
  'was declared with a copy of baton-events 0.1.0. Make baton-events a peer dependency of the package that declares it.';

/** Options that are unknown, missing or of the wrong type. The other checks assume that there are none. */
export function optionProblems({ declared, messages: types }: App, shapes: ShapesByKind): string[] {
  return [
    ...declared.flatMap(({ file, definition }) =>
      (shapes.get(definition.kind)?.(definition, '') ?? []).map((problem) => `${file}: ${problem}`),
    ),
    ...types.flatMap(({ file, type }) =>
      (type.options ? MESSAGES[type.kind](type.options, '') : [OLD_COPY]).map(
        (problem) => `${file}: ${type.type}: ${problem}`,
      ),
    ),
  ];
}

/** Whether one of Baton's functions made this value. An app's own data may have a `kind` too, but lacks the rest. */
export function isDeclaration(value: unknown, shapes: ShapesByKind): value is { readonly kind: string } {
  const problems = isRecord(value) ? shapes.get(value.kind)?.(value, '') : undefined;
  return problems?.every((problem) => !problem.endsWith('is missing')) ?? false;
}

export const retiredOptions: Readonly<Record<string, Shape>> = {
  retired: options<Retired, 'kind'>(
    { retirements: listOf(options<Retirement>({ subscriber: text, types: optional(listOf(text)) })) },
    'kind',
  ),
};
