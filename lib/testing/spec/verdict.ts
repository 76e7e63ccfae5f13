import assert from 'node:assert/strict';
import stringify from 'safe-stable-stringify';
import type { OutboxMessage } from '../../core/log/entries.ts';
import type { Outgoing, Refusal } from '../../model/messages.ts';

/** An event or a command, as the engine would store it. */
export interface Emitted {
  readonly type: string;
  readonly key: string;
  readonly data: unknown;
  /** ISO 8601, if it is delayed. */
  readonly deliverAt?: string;
  readonly onRefusal?: Emitted;
}

/** What came of `when`. */
export interface Happened<State = unknown> {
  readonly emitted: readonly Emitted[];
  /** The reply to a command, or the result of a run. */
  readonly result?: unknown;
  readonly refusal?: Refusal;
  /** An aggregate's state, a projection's rows by key, or a run's status. */
  readonly state: State;
}

/** Await it for the outcome, or chain checks and await those. What the handler throws, it rejects with. */
export interface Verdict<State = unknown> extends Promise<Happened<State>> {
  /** Exactly these, in this order. A workflow's may come in any order, as its steps can run side by side. */
  thenEmits(...expected: readonly Outgoing[]): Verdict<State>;
  thenReplies(result: unknown): Verdict<State>;
  thenRefuses(code: string): Verdict<State>;
  thenState(state: State): Verdict<State>;
}

export function emittedOf({ type, target, data, notBefore, onRefusal }: OutboxMessage): Emitted {
  return {
    type,
    key: target.key,
    data,
    ...(notBefore !== undefined && { deliverAt: new Date(notBefore).toISOString() }),
    ...(onRefusal && { onRefusal: emittedOf(onRefusal) }),
  };
}

/** `store` gives what the engine would make of an expected message. */
export function verdict<State>(
  happened: Promise<Happened<State>>,
  store: (expected: Outgoing) => OutboxMessage,
  { inOrder } = { inOrder: true },
): Verdict<State> {
  const arranged = (all: readonly Emitted[]): readonly Emitted[] =>
    inOrder ? all : all.toSorted((a, b) => (stringify(a) ?? '').localeCompare(stringify(b) ?? ''));
  const and = (check: (outcome: Happened<State>) => void): Verdict<State> =>
    verdict(
      happened.then((outcome) => {
        check(outcome);
        return outcome;
      }),
      store,
      { inOrder },
    );
  return Object.assign(happened, {
    thenEmits: (...expected: readonly Outgoing[]) =>
      and(({ emitted }) =>
        assert.deepEqual(arranged(emitted), arranged(expected.map((one) => emittedOf(store(one))))),
      ),
    thenReplies: (result: unknown) =>
      and((outcome) => assert.deepEqual(outcome.refusal ?? outcome.result, result)),
    thenRefuses: (code: string) => and(({ refusal }) => assert.equal(refusal?.code, code)),
    thenState: (state: State) => and((outcome) => assert.deepEqual(outcome.state, state)),
  });
}
