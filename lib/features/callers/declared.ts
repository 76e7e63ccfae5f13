// What an app opens to signed-in callers. The routes and the grants are both made from these lists.
import { type App, declaredOfKind } from '../../model/app.ts';
import { unknownName } from '../../model/errors.ts';
import type { AnyCommand } from '../../model/messages.ts';
import type { Projection, Query } from '../../model/views/index.ts';

/** The id of the function that serves the routes under `/me` on AWS. */
export const ME_FUNCTION = 'platform.me';

export function commandsForCallers({ messages }: App): AnyCommand[] {
  return messages.flatMap(({ type }) => (type.kind === 'command' && type.allow ? type : []));
}

export function viewsForCallers(app: App): Projection[] {
  return declaredOfKind<Projection>(app, 'projection').flatMap(({ definition }) =>
    definition.visible ? definition : [],
  );
}

export function queriesForCallers(app: App): Query[] {
  return declaredOfKind<Query>(app, 'query').flatMap(({ definition }) =>
    definition.allow ? definition : [],
  );
}

export function commandNamed(app: App, name: string): AnyCommand {
  return named('command', 'allow', commandsForCallers(app), ({ type }) => type, name);
}

export function viewNamed(app: App, name: string): Projection {
  return named('view', 'visible', viewsForCallers(app), (view) => view.name, name);
}

export function queryNamed(app: App, name: string): Query {
  return named('query', 'allow', queriesForCallers(app), (query) => query.name, name);
}

/** What is closed to callers is answered as if it did not exist, and the error lists only what is open to them. */
function named<T>(
  kind: 'command' | 'view' | 'query',
  option: 'allow' | 'visible',
  all: readonly T[],
  nameOf: (one: T) => string,
  name: string,
): T {
  const found = all.find((one) => nameOf(one) === name);
  if (found) return found;
  throw unknownName(`unknown-${kind}`, `${kind} with \`${option}\` named`, name, all.map(nameOf));
}
