import {
  type Contract,
  contract,
  type Delivery,
  isPromise,
  type ReadTracker,
  type Reply,
  trackReads,
} from '../../core/delivery/index.ts';
import {
  aboutAll,
  type Commit,
  commitOf,
  entryOf,
  eventEnvelope,
  nextCommit,
  type OutboxMessage,
} from '../../core/log/index.ts';
import { type Runtime, readingOnce } from '../../core/runtime/index.ts';
import { type LogId, sameLog } from '../../core/store/index.ts';
import type { Aggregate } from '../../model/aggregate.ts';
import type { Envelope, Outcome } from '../../model/messages.ts';
import { evolve, type Instance, subscriberOfAggregate } from './state.ts';

/** An instance with decisions in it that are not stored yet. */
export interface Tentative {
  readonly state: string;
  /** The commit that will store them. Its time and token are fixed, so `evolve` sees each event as it will be read. */
  readonly commit: Commit;
}

export interface Decision {
  readonly next: Tentative;
  readonly reply: Reply;
  /** The events for the aggregate's own log. */
  readonly events: readonly Envelope[];
  /** Every message that the decision produces, including `events`. */
  readonly sends: readonly OutboxMessage[];
}

type Decide = (before: Tentative, delivery: Delivery) => Promise<Decision>;

export interface Decider extends Pick<Contract, 'retryOf'> {
  /** Starts to decide the commands of one commit, which share their reads. A test may pass its own readers. */
  begin(readers?: object): Decide;
  /** Decides without waiting for anything, for an aggregate that has no `consult`. */
  decideNow(before: Tentative, delivery: Delivery): Decision;
}

/** Starts the commit that follows an instance's head. Its time is not before `notBefore`. */
export function tentative(runtime: Runtime, log: LogId, { state, head }: Instance, notBefore = 0): Tentative {
  const { put } = nextCommit(runtime, log, head, { events: 0, sends: 0 }, { notBefore });
  return { state, commit: commitOf(log, put) };
}

export function isOwnEvent({ log }: Commit, send: OutboxMessage): boolean {
  return send.kind === 'event' && send.notBefore === undefined && sameLog(send.target, log);
}

function versionConflict({ commit: { sequence } }: Tentative, { entry }: Delivery): Outcome | undefined {
  const { expectedVersion = sequence, type: command } = entry;
  if (expectedVersion === sequence) return undefined;
  const detail = `expectedVersion: is ${expectedVersion}, but the log is at ${sequence}`;
  return { kind: 'refusal', command, refusal: { code: 'version-conflict', detail } };
}

/** Decides commands and stores nothing. */
export function decider(runtime: Runtime, aggregate: Aggregate): Decider {
  const { id } = subscriberOfAggregate(runtime.wiring, aggregate);
  const emits = [...aggregate.events, ...aggregate.sends];
  const { open, settle, retryOf } = contract(runtime, id, { ...aggregate, emits });

  async function outcomeOf(
    before: Tentative,
    delivery: Delivery,
    readers: object,
    tracker?: ReadTracker,
  ): Promise<Outcome> {
    const conflict = versionConflict(before, delivery);
    if (conflict) return conflict;
    const facts =
      aggregate.consult &&
      (await aggregate.consult(open(delivery), tracker?.watchedReaders(readers) ?? readers));
    const state: unknown = tracker ? tracker.watchedState(before.state) : JSON.parse(before.state);
    return aggregate.decide(state, open(delivery), facts);
  }

  function decideNow(before: Tentative, delivery: Delivery): Decision {
    const outcome =
      versionConflict(before, delivery) ?? aggregate.decide(JSON.parse(before.state), open(delivery));
    // `settle` refuses a promise, whose rejection must not end the process.
    if (isPromise(outcome)) outcome.then(undefined, () => undefined);
    return decisionOf(before, delivery, outcome);
  }

  function decisionOf(before: Tentative, delivery: Delivery, outcome: Outcome): Decision {
    const { commit } = before;
    const { sends, reply: settled } = settle(delivery, outcome);
    const mayQuote = runtime.wiring.personal && !('result' in settled && settled.result === null);
    const reply = mayQuote ? { ...settled, sequence: commit.sequence } : settled;
    const own = sends.filter((send) => isOwnEvent(commit, send));
    if (own.length === 0) return { next: before, reply, events: [], sends };
    const first = commit.sequence - commit.after;
    const events = own.map((send, index) => eventEnvelope(commit, entryOf(send), first + index));
    const state = events.reduce((sofar, event) => evolve(aggregate, sofar, event), JSON.parse(before.state));
    const { type, version, data, caller } = delivery.envelope;
    const command = { type, version, data, caller, erasedFor: delivery.entry.erasedFor };
    const about = aboutAll([own[0]?.about, delivery.entry.about]);
    return {
      next: { state: JSON.stringify(state), commit: { ...commit, sequence: commit.sequence + own.length } },
      reply,
      events,
      sends: sends.map((send) => (send === own[0] ? { ...send, command, about } : send)),
    };
  }

  function begin(readers?: object): Decide {
    const tracker = trackReads(runtime, aggregate);
    const readersFor = readers ? () => readers : readingOnce(runtime, aggregate.reads, tracker?.onRead);
    return async (before, delivery) => {
      const outcome = await outcomeOf(before, delivery, readersFor(delivery.envelope.caller), tracker);
      const decision = decisionOf(before, delivery, outcome);
      return tracker ? { ...decision, reply: tracker.traced(delivery, decision.reply) } : decision;
    };
  }

  return { begin, decideNow, retryOf };
}
