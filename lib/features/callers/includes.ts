import * as z from 'zod/mini';
import { streamsOf } from '../../core/planning/index.ts';
import { awaitReply } from '../../core/publish/index.ts';
import { waitSeconds } from '../../http/parameters.ts';
import type { ApiContext } from '../../http/route.ts';
import type { Caller } from '../../model/auth.ts';
import { BatonError, isBatonError } from '../../model/errors.ts';
import type { Projection } from '../../model/views/index.ts';
import { type Freshness, viewReader } from '../views/index.ts';
import { ownCommand } from './commands.ts';

/**
 * `includes` is the id of one of the caller's own commands. If it named a log, as it does for services, a caller could
 * watch for activity in another's.
 */
export const freshness = { includes: z.optional(z.string()), wait: waitSeconds(10) };

/** Waits for the command in `includes`, and gives what a read of these views must then wait for. */
export async function freshnessFor(
  context: ApiContext,
  caller: Caller,
  { includes, wait }: { includes?: string; wait: number },
  views: readonly Projection[],
): Promise<Freshness | undefined> {
  if (includes === undefined) return undefined;
  const { runtime } = context;
  const end = runtime.clock.now() + wait * 1000;
  const secondsLeft = (): number => Math.max(0, end - runtime.clock.now()) / 1000;
  const command = await ownCommand(context, caller, includes);
  if (!command)
    throw new BatonError('invalid-query', 'query.includes: must come from the answer to a command of yours');
  const reply = await awaitReply(runtime, command.to, includes, wait);
  if (!reply)
    throw new BatonError('view-behind', 'The command has not been carried out yet', { status: 503 });
  if ('refusal' in reply) return undefined;
  const followed = streamsOf(views.flatMap(({ on }) => on));
  const [first, ...others] = (reply.logs ?? [command.target]).filter(({ stream }) =>
    followed.includes(stream),
  );
  // The caller's read can wait for only one log. Each other log is waited for here, by reading a row that is not used.
  for (const log of others)
    await Promise.all(
      views.map((view) => viewReader(runtime, view, { log, seconds: secondsLeft() }).get(log.key)),
    );
  return first && { log: first, seconds: secondsLeft() };
}

/** Runs a read that may wait. A command may write to a log that its caller must not know of, so no log is named. */
export async function namingNoLog<T>(read: () => Promise<T>): Promise<T> {
  try {
    return await read();
  } catch (error) {
    if (!isBatonError(error, 'view-behind')) throw error;
    throw new BatonError('view-behind', 'The view does not include that command yet', { status: 503 });
  }
}
