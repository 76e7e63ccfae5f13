import type { MessageType } from '../../model/messages.ts';
import { forwarderOf } from '../contracts/address.ts';
import { distinct } from '../ports/distinct.ts';
import type { Grants, SubscriberPlan, Wiring } from '../runtime/plan.ts';
import { partitions, streams } from '../store/keys.ts';
import type { Sender } from './parts.ts';

type Routes = Pick<Wiring, 'commands'>;

function receiverOf({ commands }: Routes, { kind, type, domain }: MessageType): string | undefined {
  return kind === 'event' ? forwarderOf(domain) : commands[type]?.handler;
}

/** A subscriber that reads outbox messages follows its inbox, and every stream whose commits can hold one for it. */
export function withSources(
  wiring: Routes,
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
  const followed = distinct([streams.inbox(subscriber.id), ...sources]);
  const homes = Object.fromEntries(followed.map((stream) => [stream, 'item'] as const));
  return { ...subscriber, homes: { ...homes, ...subscriber.homes } };
}

/** A function writes each delayed message to the receiver's inbox, and to one of the receiver's delay queues. */
export function inboxGrants(wiring: Routes, senders: readonly Sender[], id: string): Grants {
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

/** Numbers the subscribers that commit to one log for the same event, so that they take turns after a lost race. */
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
