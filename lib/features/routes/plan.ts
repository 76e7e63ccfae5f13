import {
  descriptionOption,
  func,
  loggerOption,
  messageList,
  nodeFor,
  oneOf,
  optional,
  options,
  type Planner,
  serviceGrants,
  text,
  usesOption,
} from '../../core/planning/index.ts';

import { declaredOfKind } from '../../model/app.ts';
import type { AppRoute } from '../../model/route.ts';

// The first part is literal, so that a route cannot stand in front of Baton's own.
const PATH = /^\/[\w-]+(\/([\w.-]+|\{\w+\}))*$/;

const planRoutes: Planner['parts'] = (app) =>
  declaredOfKind<AppRoute>(app, 'route').map((declared) => {
    const { id, domain, file, definition } = declared;
    const { method, path, emits, uses } = definition;
    return {
      apiGrants: serviceGrants(uses),
      senders: [{ id, domain, file, streams: [], emits }],
      nodes: [nodeFor(declared, [], emits, `${method} ${path}`)],
      problems: PATH.test(path)
        ? []
        : [`${file}: the path ${path} must be like /imports or /imports/{source}`],
    };
  });

export const routePlanner: Planner = {
  options: {
    route: options<AppRoute, 'kind'>(
      {
        method: oneOf('POST', 'PUT'),
        path: text,
        description: descriptionOption,
        emits: messageList,
        uses: usesOption,
        logger: loggerOption,
        verify: optional(func),
        handle: func,
      },
      'kind',
    ),
  },
  parts: planRoutes,
};
