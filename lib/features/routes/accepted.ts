import { byType } from '../../core/contracts/index.ts';
import { inboxLog, type OutboxMessage, wakeForSend } from '../../core/log/index.ts';
import { limits } from '../../core/ports/index.ts';
import {
  addressCommand,
  type Claim,
  claimedInRuns,
  type Publication,
  publicationOf,
  storeWhole,
  unfinishedRequests,
} from '../../core/publish/index.ts';
import type { Runtime } from '../../core/runtime/index.ts';
import { BatonError } from '../../model/errors.ts';
import type { MessageType } from '../../model/messages.ts';
import type { Accepted } from '../../model/route.ts';

type Command = OutboxMessage & { readonly id: string };

/** A request to one of the app's own routes. */
export interface RouteRequest {
  readonly source: string;
  readonly emits: readonly MessageType[];
  /** It is set if the request has an idempotency key, and so may be sent again. */
  readonly claim?: Claim;
}

/** Validates the messages that a route returned, and then stores all of them or none. */
export async function storeAccepted(
  runtime: Runtime,
  { source, emits, claim }: RouteRequest,
  { send }: Accepted,
): Promise<void> {
  const types = byType(emits);
  const publications: Publication[] = [];
  const commands: Command[] = [];
  for (const [index, outgoing] of send.entries()) {
    const type = types.get(outgoing.type);
    if (!type) throw new Error(`${source} returned ${outgoing.type}, which it does not declare`);
    const ownId = outgoing.id ?? (claim && `${claim.id}-${index}`);
    if (type.kind === 'command') {
      // Nobody waits for the answer, so a refusal must become an incident.
      const command = addressCommand(runtime, type, { ...outgoing, idempotencyKey: ownId, source });
      commands.push({ ...command, awaited: undefined });
    } else {
      const delayed = outgoing.deliverAt !== undefined || outgoing.delaySeconds !== undefined;
      const event = { ...outgoing, id: delayed ? ownId : outgoing.id };
      publications.push(publicationOf(runtime, type, event, { source, path: `${type.type}.` }));
    }
  }
  if (commands.length > limits.eventsPerRequest) {
    throw new BatonError(
      'too-many-commands',
      `${commands.length} commands is past the limit of ${limits.eventsPerRequest} in one request`,
    );
  }
  const events = claim
    ? [{ claim, copies: [] }, ...claimedInRuns(publications, claim).map(({ publication }) => publication)]
    : publications;
  const ordered = inOrder(commands, runtime.clock.now());
  const receipts = await storeWhole(runtime, {
    source,
    publications: [...events, ...ordered.map((command) => ({ command, copies: [] }))],
    earlier: await unfinishedRequests(runtime, source),
  });
  if (!receipts || ordered.length === 0) return;
  // The relay sends the same wake-ups. These only save its delay, so losing them is harmless.
  await runtime.queues
    .send(ordered.map((command) => wakeForSend(inboxLog(command.to, command.id), command)))
    .catch(() => undefined);
}

/** Inbox messages have no order, so commands that share a handler and a key go through a delay queue, due at once. */
function inOrder(commands: readonly Command[], now: number): Command[] {
  const nameOf = ({ to, target }: Command): string => `${to} ${target.key}`;
  const counts = new Map<string, number>();
  for (const command of commands) counts.set(nameOf(command), (counts.get(nameOf(command)) ?? 0) + 1);
  return commands.map((command) =>
    counts.get(nameOf(command)) === 1 || command.notBefore !== undefined
      ? command
      : { ...command, notBefore: now, delayMs: 0 },
  );
}
