import { PermanentError } from '../../model/errors.ts';
import type { MessageType, Outgoing, SendOptions } from '../../model/messages.ts';
import type { OutboxMessage } from '../log/entries.ts';
import { limits } from '../ports/limits.ts';
import type { Wiring } from '../runtime/plan.ts';
import { checkedAbout } from './personal.ts';
import { TIME_FORMS, zonedTimeIn } from './time.ts';
import { checkedKey, keyIn, storableAs } from './values.ts';

/** What an outbox message inherits from its cause. */
export type Provenance = Pick<
  OutboxMessage,
  'source' | 'hops' | 'correlationId' | 'causationId' | 'quiet' | 'heardBy' | 'id'
>;

/** The id of a domain's forwarder, which appends delayed events and events that were emitted from other logs. */
export function forwarderOf(domain: string): string {
  return `${domain}._courier`;
}

/**
 * Validates an event or a command and works out where it goes.
 * `defaultKey` serves a type that declares no key. `path` starts the field paths of errors.
 */
export function address(
  { wiring, now }: { wiring: Wiring; now: number },
  type: MessageType,
  outgoing: SendOptions & Pick<Outgoing, 'data' | 'expectedVersion'>,
  { provenance, defaultKey, path = '' }: { provenance: Provenance; defaultKey?: string; path?: string },
): OutboxMessage {
  const { data, parsed } = storableAs(type.schema, outgoing.data, `${path}data`);
  const declaredKey = keyIn(type, parsed, `${path}data`);
  const key = checkedKey(outgoing.key ?? declaredKey ?? defaultKey, `${path}key`);
  if (declaredKey !== undefined && key !== declaredKey) {
    throw new PermanentError('invalid-key', `${path}key: differs from the key in the data of ${type.type}`);
  }
  const about = type.personal && checkedAbout(type, type.personal, { data, parsed, key }, `${path}data`);
  const route =
    type.kind === 'event'
      ? { handler: forwarderOf(type.domain), stream: type.stream }
      : wiring.commands[type.type];
  if (!route) throw new PermanentError('unknown-command', `Nothing handles ${type.type}`, { status: 404 });
  if (route.stream === undefined && (outgoing.expectedVersion ?? undefined) !== undefined) {
    const message = `${path}expectedVersion: only an aggregate checks it, and ${type.type} goes to ${route.handler}`;
    throw new PermanentError('invalid-option', message);
  }
  const notBefore = deliveryTime(outgoing, now, path);
  const waitMs = (notBefore ?? now) - now;
  return {
    kind: type.kind,
    type: type.type,
    version: type.version,
    data,
    to: route.handler,
    target: { stream: route.stream ?? '', key },
    notBefore,
    ...(notBefore !== undefined && !outgoing.deliverAt && { delayMs: waitMs }),
    ...(wiring.waits && Object.hasOwn(wiring.waits, type.type) && { waitedFor: wiring.waits[type.type] }),
    ...(about && { about }),
    ...provenance,
    hops: hopsAfter(waitMs, provenance.hops),
  };
}

/**
 * A chain of messages that waits a second or more is a schedule rather than a runaway loop, so its hop count
 * restarts.
 */
export function hopsAfter(waitMs: number, hops: number): number {
  return waitMs >= 1000 ? Math.min(hops, 1) : hops;
}

/**
 * When a message is due, or undefined if it is not delayed. A `deliverAt` in the past still counts as a delay, or
 * the message could overtake one that was due earlier.
 */
export function deliveryTime(options: SendOptions, now: number, path: string): number | undefined {
  // Options that came from JSON may be null.
  const deliverAt = options.deliverAt ?? undefined;
  const delaySeconds = options.delaySeconds ?? undefined;
  if (deliverAt === undefined && delaySeconds === undefined) return undefined;
  const field = `${path}${deliverAt === undefined ? 'delaySeconds' : 'deliverAt'}`;
  // `Date` would read text without a zone in the zone of this machine.
  const at = typeof deliverAt === 'string' ? zonedTimeIn(deliverAt) : Number(deliverAt);
  const time = Math.ceil(deliverAt === undefined ? now + Number(delaySeconds) * 1000 : at);
  if (Number.isNaN(time)) {
    const forms = typeof deliverAt === 'string' ? `. Give ${TIME_FORMS}.` : '';
    throw new PermanentError('invalid-time', `${field}: is not a time${forms}`);
  }
  if (time > now + limits.delayDays * 86_400_000) {
    throw new PermanentError(
      'delay-too-long',
      `${field}: is past the limit of a year (${limits.delayDays} days)`,
    );
  }
  if (deliverAt !== undefined) return Math.max(time, 1);
  return time > now ? time : undefined;
}
