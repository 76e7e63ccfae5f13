import { byType, opened } from '../../core/contracts/values.ts';
import type { Wiring } from '../../core/runtime/plan.ts';
import type { LogId } from '../../core/store/keys.ts';
import type { Aggregate } from '../../model/aggregate.ts';
import type { App, Definition } from '../../model/app.ts';
import type { Envelope } from '../../model/messages.ts';
import { type Ledger, type Logged, nameOf } from './ledger.ts';

/** What follows from the logs and the app's definitions alone. The engine's work is compared with it. */
export interface Truth extends Pick<Wiring, 'subscribers'> {
  readonly ledger: Ledger;
  definitionOf(subscriber: string): Definition | undefined;
  /** A message as its subscriber must get it now, with its correction. Undefined if it is discarded. */
  currentOf(subscriber: string, message: Logged): Envelope | undefined;
  /** An aggregate's state after the event at `sequence`. */
  stateOf(subscriber: string, log: LogId, sequence: number): unknown;
}

export function truthOf(app: App, { subscribers }: Wiring, ledger: Ledger): Truth {
  const types = byType(app.messages.map(({ type }) => type));
  const definitions = new Map(app.declared.map(({ id, definition }) => [id, definition]));

  function open(envelope: Envelope): Envelope {
    const type = types.get(envelope.type);
    try {
      return type ? opened(type, envelope) : envelope;
    } catch {
      // No handler gets what fails its schema, so there is nothing to compare it with.
      return envelope;
    }
  }

  return {
    ledger,
    subscribers,
    definitionOf: (subscriber) => definitions.get(subscriber),
    currentOf(subscriber, message) {
      const correction = ledger.correctionOf(subscriber, message);
      if (correction && !correction.replacement) return undefined;
      return open({ ...message.envelope, ...correction?.replacement });
    },
    stateOf(subscriber, log, sequence) {
      const aggregate = definitions.get(subscriber) as Aggregate;
      return (ledger.logs.get(nameOf(log))?.events ?? [])
        .slice(0, sequence)
        .filter(({ entry }) => aggregate.events.some(({ type }) => type === entry.type))
        .reduce(
          (state, { envelope }) => JSON.parse(JSON.stringify(aggregate.evolve(state, open(envelope)))),
          JSON.parse(JSON.stringify(aggregate.initial)),
        );
    },
  };
}
