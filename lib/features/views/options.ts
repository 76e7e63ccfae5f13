import {
  anything,
  descriptionOption,
  flag,
  func,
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
} from '../../core/planning/index.ts';
import type { ExternalProjection, Projection, Query } from '../../model/views/index.ts';
import type { AnyIndex } from '../../model/views/projection.ts';

const index = options<AnyIndex>({
  by: optional(listOf(text)),
  sort: optional(text),
  as: optional(oneOf('number', 'text', 'time')),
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
