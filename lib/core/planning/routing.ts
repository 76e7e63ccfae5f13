import type { MessageType } from '../../model/messages.ts';
import { forwarderOf } from '../contracts/address.ts';
import { distinct } from '../ports/distinct.ts';
import type { Grants, SubscriberPlan, Wiring } from '../runtime/plan.ts';
import { partitions, streams } from '../store/keys.ts';
import type { Sender } from './parts.ts';

function receiverOf(
  { commands }: Pick<Wiring, 'commands'>,
  { kind, type, domain }: MessageType,
): string | undefined {
  return kind === 'event' ? forwarderOf(domain) : commands[type]?.handler;
}

/** A subscriber of sends follows its letters, and every stream whose commits can hold something for it. */
export function withSources(
  wiring: Pick<Wiring, 'commands'>,
  senders: readonly Sender[],
  subscriber: SubscriberPlan,
): SubscriberPlan {
  if (subscriber.input !== 'sends') return subscriber;
  const direct = senders.filter(({ emits }) =>
    emits.some((type) => receiverOf(wiring, type) === subscriber.id),
  );
  // The event that a sender maps a refusal to is sent by the command's handler.
  const handlers =
    subscriber.id === forwarderOf(subscriber.domain)
      ? direct.flatMap(({ emits }) => emits.map((type) => receiverOf(wiring, type)))
      : [];
  const sources = [...direct, ...senders.filter(({ id }) => handlers.includes(id))].flatMap(
    (sender) => sender.streams,
  );
  const homes = distinct([streams.inbox(subscriber.id), ...sources]).map((stream) => [
    stream,
    'item' as const,
  ]);
  return { ...subscriber, homes: { ...Object.fromEntries(homes), ...subscriber.homes } };
}

/** What a function delays goes as a letter to its receiver, and into one of that receiver's delay queues. */
export function inboxGrants(
  wiring: Pick<Wiring, 'commands'>,
  senders: readonly Sender[],
  id: string,
): Grants {
  const sendsTo = ({ emits }: Sender): boolean =>
    emits.some((type) => type.kind === 'command' && receiverOf(wiring, type) === id);
  const sent = [
    ...senders.filter((sender) => sender.id === id).flatMap(({ emits }) => emits),
    // It also sends the events that the senders of its commands give as `onRefusal`.
    ...senders.filter(sendsTo).flatMap(({ emits }) => emits.filter(({ kind }) => kind === 'event')),
  ];
  const receivers = distinct(sent.flatMap((type) => receiverOf(wiring, type) ?? []));
  const delayQueues = receivers.map((receiver) => partitions.delayQueue(receiver, '*'));
  return {
    read: delayQueues,
    write: [...receivers.map((receiver) => partitions.stream(streams.inbox(receiver))), ...delayQueues],
  };
}

export function withTurn(
  subscriber: SubscriberPlan,
  index: number,
  all: readonly SubscriberPlan[],
): SubscriberPlan {
  const commitsToLog = ({ homes }: SubscriberPlan): boolean => Object.values(homes).includes('log');
  const rivals = all
    .slice(0, index)
    .filter((other) => commitsToLog(other) && other.on.some((type) => subscriber.on.includes(type)));
  return commitsToLog(subscriber) && rivals.length > 0 ? { ...subscriber, turn: rivals.length } : subscriber;
}
