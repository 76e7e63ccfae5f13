import { worker } from '../../core/delivery/index.ts';
import type { HandlerFactory } from '../../core/runtime/index.ts';
import type { Projection } from '../../model/views/index.ts';
import { projector } from './projector.ts';
import { rowsDraft } from './rows-draft.ts';

/** Keeps rows that many logs change. Rows and progress share a transaction, so each event counts once. */
export const create: HandlerFactory = (context) => {
  const { projection, consumer, open, tableFor, announcerFor } = projector<Projection>(context);
  return worker(context, {
    ...consumer,
    kind: 'batch',
    targetOf: (_, { branch = '' }) => branch,
    open: async (_, cursor) =>
      rowsDraft(context.runtime, projection, tableFor(cursor), open, announcerFor(cursor)),
  });
};
