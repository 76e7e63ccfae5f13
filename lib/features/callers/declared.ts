// What an app opens to signed-in callers. The routes and the grants are both made from these lists.
import { type App, declaredOfKind } from '../../model/app.ts';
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
