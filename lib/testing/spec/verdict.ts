import assert from 'node:assert/strict';
import stringify from 'safe-stable-stringify';
import type { OutboxMessage } from '../../core/log/entries.ts';
import type { Outgoing, Refusal } from '../../model/messages.ts';

/** An event or a command, as the engine would store it. */
export interface Emitted {
  readonly type: string;
  readonly key: string;
  readonly data: unknown;
  /** When a delayed message is due, in ISO 8601. */
  readonly deliverAt?: string;
  readonly onRefusal?: Emitted;
}

/** What happened because of a spec's `when`. */
export interface Happened<State = unknown> {
  /** The events and commands that were emitted. */
  readonly emitted: readonly Emitted[];
  /** The reply to the command, or the result of the run. */
  readonly result?: unknown;
  /** The refusal, if the command was refused. */
  readonly refusal?: Refusal;
  /** The aggregate's state, the projection's rows by key, or the run's status. */
  readonly state: State;
}

/**
 * The outcome of a spec's `when`. Await it, or chain checks and await the last. If the handler throws, it rejects with
 * that error.
 */
export interface Verdict<
  State = unknown,
  Emits extends string = string,
  Result = unknown,
  Code extends string = string,
> extends Promise<Happened<State>> {
  /**
   * Checks that exactly these messages were emitted, in this order. Those of a workflow may come in any order, because
   * its steps can run side by side.
   */
  thenEmits(...expected: readonly Outgoing<Emits>[]): Verdict<State, Emits, Result, Code>;
  /** Checks the reply to the command, or the result of the run. */
  thenReplies(result: Result): Verdict<State, Emits, Result, Code>;
  /** Checks that the command was refused with this code. */
  thenRefuses(code: Code): Verdict<State, Emits, Result, Code>;
  /** Checks the state afterwards. */
  thenState(state: State): Verdict<State, Emits, Result, Code>;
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

/** Adds the checks to an outcome. `store` turns an expected message into what the engine would store for it. */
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
    thenRefuses: (code: string) =>
      and(({ refusal, emitted }) => {
        const types = emitted.map(({ type }) => type).join(', ') || 'nothing';
        assert.ok(refusal, `Expected the refusal ${code}, but the command was accepted and emitted ${types}`);
        assert.equal(refusal.code, code);
      }),
    thenState: (state: State) => and((outcome) => assert.deepEqual(outcome.state, state)),
  });
}
