import { worker } from '../../core/delivery/worker.ts';
import type { Role } from '../../core/runtime/runtime.ts';
import { projector } from './projector.ts';
import { rowsDraft } from './rows-draft.ts';

/** Keeps rows that many logs change. Rows and progress share a transaction, so each event counts once. */
export const create: Role = (context) => {
  const { projection, consumer, open, tableOf } = projector(context);
  return worker(context, {
    ...consumer,
    kind: 'gatherer',
    targetOf: (_, { branch = '' }) => branch,
    open: async (_, lane) => rowsDraft(context.runtime, projection, tableOf(lane), open),
  });
};
