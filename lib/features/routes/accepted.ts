import { address, byType, declaredData } from '../../core/contracts/index.ts';
import type { OutboxMessage } from '../../core/log/index.ts';
import { limits } from '../../core/ports/index.ts';
import {
  addressCommand,
  type Claim,
  type Claimed,
  claimedInRuns,
  claimKey,
  idConflict,
  noteQueued,
  type Publication,
  publicationOf,
  storeWhole,
  unfinishedRequests,
  wasRequested,
} from '../../core/publish/index.ts';
import type { Runtime } from '../../core/runtime/index.ts';
import { readValue } from '../../core/store/index.ts';
import type { Caller } from '../../model/auth.ts';
import { BatonError } from '../../model/errors.ts';
import type { AnyCommand, MessageType, Outgoing } from '../../model/messages.ts';
import type { Accepted, AppRoute, RouteMessage } from '../../model/route.ts';
import { routeMistake } from './responses.ts';

export type Command = OutboxMessage & { readonly id: string };

/** A request to one of the app's own routes. */
export interface RouteRequest {
  readonly source: string;
  readonly definition: AppRoute;
  readonly caller?: Caller;
  /** It is set if the request has an idempotency key, and so may be sent again. */
  readonly claim?: Claim;
}

/** Validates the messages that a route returned, and then stores all of them or none. Returns the command to wait for. */
export async function storeAccepted(
  runtime: Runtime,
  request: RouteRequest,
  accepted: Accepted,
): Promise<Command | undefined> {
  const { source, definition, claim } = request;
  const { events, commands } = addressed(runtime, request, accepted);
  const awaited = accepted.command && commands.at(-1)?.command;
  if (events.length + commands.length === 0 && !(claim && definition.emits.length > 0)) return undefined;

  const earlier = await unfinishedRequests(runtime, source);
  // What a route reads may have changed since the request first came, and the route's messages with it.
  const reads = Object.keys(definition.reads).length > 0;
  if (claim && reads && earlier.length === 0 && (await isStored(runtime, claim))) {
    if (awaited && !(await wasRequested(runtime, awaited.to, awaited.id))) throw idConflict(claim);
    return awaited;
  }
  const claimed = claim
    ? [{ claim, copies: [] }, ...claimedInRuns(events, claim).map(({ publication }) => publication)]
    : events;
  const ordered = inOrder(commands, runtime.clock.now());
  await storeWhole(runtime, { source, publications: [...claimed, ...ordered], earlier });
  await noteQueued(
    runtime,
    ordered.flatMap(({ command }) => (command.id === awaited?.id ? [] : command)),
  );
  return awaited;
}

type CommandPublication = Publication & { readonly command: Command };

function addressed(
  runtime: Runtime,
  request: RouteRequest,
  { send = [], command: awaited }: Accepted,
): { events: Publication[]; commands: CommandPublication[] } {
  const { source, definition, caller, claim } = request;
  const types = byType(definition.emits);
  const events: Publication[] = [];
  const commands: CommandPublication[] = [];

  function typeOf(outgoing: Outgoing): MessageType {
    const type = types.get(outgoing?.type);
    if (type) return type;
    const what = outgoing?.type ?? 'something that is no event or command';
    throw routeMistake(source, `returned ${what}, which it does not declare`);
  }

  /** A route may pass on a caller's JSON as it came, and no field is stored from `/me` that its schema lacks. */
  function dataOf({ schema, type }: MessageType, { data }: Outgoing): unknown {
    return caller ? declaredData(schema, data, `${type}.data`) : data;
  }

  function commandOf(type: AnyCommand, outgoing: RouteMessage, id: string | undefined): Command {
    const data = dataOf(type, outgoing);
    const command = addressCommand(runtime, type, { ...outgoing, data, idempotencyKey: id, source, caller });
    const { onRefusal } = outgoing;
    // A refusal that nobody hears must become an incident, unless a signed-in caller could page an engineer that way.
    if (!onRefusal) return caller || outgoing === awaited ? command : { ...command, awaited: undefined };
    if (outgoing === awaited)
      throw routeMistake(source, 'gave `onRefusal` to its `command`, whose refusal goes to the caller');
    const context = { wiring: runtime.wiring, now: runtime.clock.now() };
    const provenance = { source, hops: 1, correlationId: command.id };
    const options = { provenance, defaultKey: command.target.key, path: `${onRefusal.type}.` };
    const other = typeOf(onRefusal);
    const instead = address(context, other, { ...onRefusal, data: dataOf(other, onRefusal) }, options);
    return { ...command, awaited: undefined, onRefusal: instead };
  }

  if (awaited && typeOf(awaited).kind !== 'command')
    throw routeMistake(source, `returned the event ${awaited.type} as its \`command\`. Put it in \`send\`.`);
  for (const [index, outgoing] of (awaited ? [...send, awaited] : send).entries()) {
    const type = typeOf(outgoing);
    // The awaited command keeps its id however many messages come before it, so a repeated request finds its reply.
    const ownId = outgoing.id ?? (claim && `${claim.id}-${index < send.length ? index : 'command'}`);
    const keepsFirst = (definition.onIdConflict === 'keep-first' && outgoing.id !== undefined) || undefined;
    if (type.kind === 'command') {
      commands.push({ command: commandOf(type, outgoing, ownId), copies: [], keepsFirst });
    } else {
      const delayed = outgoing.deliverAt !== undefined || outgoing.delaySeconds !== undefined;
      const event = { ...outgoing, data: dataOf(type, outgoing), id: delayed ? ownId : outgoing.id };
      events.push({ ...publicationOf(runtime, type, event, { source, path: `${type.type}.` }), keepsFirst });
    }
  }
  if (commands.length > limits.eventsPerRequest) {
    throw new BatonError(
      'too-many-commands',
      `${commands.length} commands is past the limit of ${limits.eventsPerRequest} in one request`,
    );
  }
  return { events, commands };
}

async function isStored(runtime: Runtime, claim: Claim): Promise<boolean> {
  return (await readValue<Claimed>(runtime, claimKey(claim)))?.fingerprint === claim.fingerprint;
}

/** Inbox messages have no order, so commands that share a handler and a key go through a delay queue, due at once. */
function inOrder(publications: readonly CommandPublication[], now: number): CommandPublication[] {
  const nameOf = ({ to, target }: Command): string => `${to} ${target.key}`;
  const counts = new Map<string, number>();
  for (const { command } of publications) counts.set(nameOf(command), (counts.get(nameOf(command)) ?? 0) + 1);
  return publications.map(({ command, ...rest }) => {
    const isAlone = counts.get(nameOf(command)) === 1 || command.notBefore !== undefined;
    return { ...rest, command: isAlone ? command : { ...command, notBefore: now, delayMs: 0 } };
  });
}
