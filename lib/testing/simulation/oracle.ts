import { opened } from '../../core/contracts/upcast.ts';
import type { Wiring } from '../../core/runtime/plan.ts';
import type { LogId } from '../../core/store/keys.ts';
import type { Aggregate } from '../../model/aggregate.ts';
import type { App, Definition } from '../../model/app.ts';
import { messageTypesOf } from '../../model/app.ts';
import type { Envelope } from '../../model/messages.ts';
import { isOfKind, jsonOf } from './handlers.ts';
import { formsOf, type History, type Logged, nameOf } from './history.ts';

/**
 * Computes the expected results from the logs and the app's definitions alone. The engine's work is compared with them.
 */
export interface Oracle extends Pick<Wiring, 'subscribers'> {
  readonly history: History;
  definitionOf(subscriber: string): Definition | undefined;
  /** Returns a message as its subscriber must get it now, with any correction, or undefined if it was discarded. */
  currentOf(subscriber: string, message: Logged): Envelope | undefined;
  /** Whether this is the JSON of the message's data as its subscriber must get it, now or before an erasure. */
  isDataOf(subscriber: string, message: Logged, given: string): boolean;
  /** An aggregate's state after the event at `sequence`. */
  stateOf(subscriber: string, log: LogId, sequence: number): unknown;
}

export function createOracle(app: App, { subscribers }: Wiring, history: History): Oracle {
  const types = messageTypesOf(app);
  const definitions = new Map(app.declared.map(({ id, definition }) => [id, definition]));

  function open(envelope: Envelope): Envelope {
    const type = types.get(envelope.type);
    try {
      return type ? opened(type, envelope) : envelope;
    } catch {
      // No handler gets a message that fails its schema, so there is no run to compare this one with.
      return envelope;
    }
  }

  function currentOf(subscriber: string, message: Logged): Envelope | undefined {
    const correction = history.correctionOf(subscriber, message);
    if (correction && !correction.replacement) return undefined;
    return open({ ...message.envelope, ...correction?.replacement });
  }

  return {
    history,
    subscribers,
    definitionOf: (subscriber) => definitions.get(subscriber),
    currentOf,
    isDataOf: (subscriber, message, given) =>
      formsOf(message).some((form) => jsonOf(currentOf(subscriber, form)?.data) === given),
    stateOf(subscriber, log, sequence) {
      const aggregate = definitions.get(subscriber);
      if (!isOfKind<Aggregate>(aggregate, 'aggregate')) throw new Error(`${subscriber} is not an aggregate`);
      return (history.logs.get(nameOf(log))?.events ?? [])
        .slice(0, sequence)
        .filter(({ entry }) => aggregate.events.some(({ type }) => type === entry.type))
        .reduce(
          (state, { envelope }) => JSON.parse(JSON.stringify(aggregate.evolve(state, open(envelope)))),
          JSON.parse(JSON.stringify(aggregate.initial)),
        );
    },
  };
}
