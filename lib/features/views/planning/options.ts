import {
  anything,
  descriptionOption,
  flag,
  func,
  is,
  listOf,
  loggerOption,
  messageList,
  oneOf,
  optional,
  options,
  type Planner,
  readsOption,
  schema,
  subscriberOptions,
  text,
  usesOption,
  waitOption,
} from '../../../core/planning/index.ts';
import { limits } from '../../../core/ports/index.ts';
import type { Batch, ExternalProjection, Projection, Query } from '../../../model/views/index.ts';
import type { AnyIndex } from '../../../model/views/projection.ts';

const index = options<AnyIndex>({
  by: optional(listOf(text)),
  sort: optional(text),
  as: optional(oneOf('number', 'text', 'time')),
});

const batch = options<Batch>({
  size: is(
    `a whole number from 1 to ${limits.batchEvents}`,
    (size) => Number.isInteger(size) && Number(size) >= 1 && Number(size) <= limits.batchEvents,
  ),
  seconds: waitOption,
});

export const viewOptions: Planner['options'] = {
  projection: options<Projection, 'kind' | 'reader'>(
    {
      name: text,
      on: messageList,
      key: optional(func),
      initial: anything,
      evolve: func,
      indexes: listOf(index),
      visible: optional(func),
      live: optional(flag),
      ...subscriberOptions,
    },
    'kind',
  ),
  'external-projection': options<ExternalProjection, 'kind'>(
    {
      name: text,
      on: messageList,
      uses: usesOption,
      logger: loggerOption,
      batch: optional(batch),
      write: func,
      activate: optional(func),
      drop: optional(func),
      ...subscriberOptions,
    },
    'kind',
  ),
  query: options<Query, 'kind' | 'reader'>(
    {
      name: text,
      description: descriptionOption,
      data: schema,
      result: schema,
      reads: readsOption,
      shared: flag,
      open: flag,
      allow: optional(func),
      handle: func,
    },
    'kind',
  ),
};
