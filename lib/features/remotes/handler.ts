import { worker } from '../../core/delivery/index.ts';
import type { PullMessage } from '../../core/ports/index.ts';
import { definitionOf, type HandlerFactory, splitByKind, wholeBatch } from '../../core/runtime/index.ts';
import type { Remote } from '../../model/share.ts';
import { noticeConsumer } from './notices.ts';
import { pull } from './pull.ts';

export const create: HandlerFactory = (context) => {
  const remote = definitionOf<Remote>(context);

  // One request to the owner answers all the wake-ups of a batch.
  const pulls = wholeBatch<PullMessage>(context, (records) =>
    pull(
      context,
      remote,
      records.map(({ message }) => message),
    ),
  );

  return splitByKind('wake', worker(context, noticeConsumer(context.runtime, remote.app)), pulls);
};
