import { forwarderOf } from '../../core/contracts/address.ts';
import type { Entry } from '../../core/log/entries.ts';
import { hasPassed } from '../../core/log/progress.ts';
import { getOrCreate } from '../../core/ports/get-or-create.ts';
import { required } from '../../core/ports/required.ts';
import type { Answer, Outgoing } from '../../model/messages.ts';
import { isRemoteStream } from '../../model/share.ts';
import { type HandlerObserver, type HandlerRun, jsonOf } from './handlers.ts';
import {
  type CursorMove,
  type Effects,
  formsOf,
  inOwnersOrder,
  type Logged,
  type LoggedCommit,
  nameOf,
  startOf,
} from './history.ts';
import type { Oracle } from './oracle.ts';
import type { Process } from './process.ts';
import { finishedChecks, idempotencyChecks } from './repeats.ts';
import { labelOf } from './trace.ts';
import type { Transactions } from './transactions.ts';
import type { Guarantee, World } from './world.ts';

/** Checks each run of a handler and each stored write against the logs, as they happen. */
export interface Checker extends HandlerObserver {
  /**
   * Called when a write is sent, because only the runs so far can be in that write. Returns the check to make if the
   * write is stored.
   */
  onWrite(process: Process): (effects: Effects) => void;
}

/** A message that a write moves its cursor past, with the run whose result the write stores. */
interface PassedMessage {
  readonly message: Logged;
  readonly run?: Pick<HandlerRun, 'given' | 'state' | 'outcome'>;
}

export function createChecker(
  world: World,
  oracle: Oracle,
  repeatable: readonly string[],
  whenVisible: Transactions['whenVisible'],
): Checker {
  const { history, subscribers } = oracle;
  const runsOf = new Map<Process, HandlerRun[]>();
  const idempotency = idempotencyChecks(world, oracle, repeatable);
  const finished = finishedChecks(world, oracle, whenVisible);
  const violated = (guarantee: Guarantee, fn: string, { log }: Pick<Logged, 'log'>, detail: string): void =>
    world.violated(guarantee, detail, { fn, log: nameOf(log) });
  const isForwarder = (fn: string): boolean => fn === forwarderOf(subscribers[fn]?.domain ?? '');
  const isObserved = (fn: string): boolean =>
    ['processor', 'aggregate'].includes(oracle.definitionOf(fn)?.kind ?? '');

  /** Every earlier message must be committed, or have been handled in this invocation and wait for the same commit. */
  function checkOrder(run: HandlerRun, message: Logged, earlier: readonly HandlerRun[]): void {
    const { fn } = run.process;
    const definition = oracle.definitionOf(fn);
    if (definition && 'ordered' in definition && definition.ordered === false) return;
    const {
      position = 0,
      parts,
      deliveryState,
    } = history.progressOf({ ...message.log, subscriber: fn }) ?? {};
    const isHandled = ({ envelope }: Logged): boolean =>
      run.earlier?.has(envelope.id) ||
      earlier.some(
        ({ messageId, invocation, outcome }) =>
          messageId === envelope.id && invocation === run.invocation && outcome !== undefined,
      );
    const overtaken = history
      .messagesFor(fn, message.log)
      .filter((other) => !hasPassed({ position, parts }, other.position) && other.position < message.position)
      .filter((other) => inOwnersOrder(other, message) < 0)
      .find((other) => !isHandled(other) && oracle.currentOf(fn, other));
    if (!overtaken) return;
    const guarantee = deliveryState?.attempts ? 'Held' : 'Ordered';
    violated(
      guarantee,
      fn,
      message,
      `${fn} got ${labelOf(message)} before ${labelOf(overtaken)} was handled`,
    );
  }

  function checkCommit({ commit, previous }: LoggedCommit, { fn }: Process): void {
    const name = nameOf(commit.log);
    if (commit.number !== (previous?.number ?? 0) + 1 || commit.after !== (previous?.sequence ?? 0)) {
      const detail = `${fn} stored commit ${commit.number} of ${name}, which had ${previous?.number ?? 0}`;
      violated('Durable', fn, commit, detail);
    }
    if (commit.time < (previous?.time ?? 0)) violated('Ordered', fn, commit, `Time went back in ${name}`);
  }

  function passedBy(move: CursorMove, runs: readonly HandlerRun[], effects: Effects): PassedMessage[] {
    const { cursor, from, to } = move;
    const fn = cursor.subscriber;
    const start = startOf(move);
    if (to.position < start) {
      violated(
        'Once',
        fn,
        { log: cursor },
        `${fn} went back from ${start} to ${to.position} in ${nameOf(cursor)}`,
      );
    }
    const incident = history.incidents.get(from?.deliveryState.incident ?? '');
    if (incident && !incident.resolution && to.deliveryState.incident !== incident.id) {
      violated('Held', fn, { log: cursor }, `${fn} went on in ${nameOf(cursor)} while its incident was open`);
    }
    // A late history may run in the owner's order or in that of its arrival, and `checkOrder` has seen to that.
    const turnOf = ({ envelope }: Logged): number =>
      runs.findLastIndex(({ messageId, earlier }) => messageId === envelope.id || earlier?.has(envelope.id));
    const isSetAside = ({ position }: Logged): boolean =>
      effects.moves.some((side) => side.cursor.branch === `only-${position}` && !side.from);
    return history
      .messagesFor(fn, cursor)
      .filter(
        ({ position }) =>
          !hasPassed({ position: start, parts: from?.parts }, position) && hasPassed(to, position),
      )
      .filter((message) => !isSetAside(message) && oracle.currentOf(fn, message))
      .sort((a, b) => (isRemoteStream(cursor.stream) ? turnOf(a) - turnOf(b) : 0))
      .map((message) => ({
        message,
        run: staleVersion(fn, message, effects) ?? lastRunOf(runs, message),
      }));
  }

  /** A command whose `expectedVersion` differs from its log's version is refused without a run of its handler. */
  function staleVersion(fn: string, message: Logged, { commits }: Effects): PassedMessage['run'] {
    const { expectedVersion, type, target } = message.entry;
    if (expectedVersion === undefined || !target?.stream) return undefined;
    const results = commits
      .flatMap(({ events, sends }) => [...events, ...sends])
      .filter(({ entry }) => entry.causationId === message.envelope.id && entry.source === fn);
    const first = results.find(({ entry }) => !entry.to);
    if (first && first.position !== expectedVersion + 1)
      violated('Once', fn, first, `${fn} stored ${labelOf(first)} for version ${expectedVersion}`);
    if (results.length > 0) return undefined;
    const outcome: Answer = { kind: 'refusal', command: type, refusal: { code: '', detail: '' } };
    const wasRefused = commits.some(({ sends }) =>
      sends.some(({ entry }) => entry.causationId === message.envelope.id),
    );
    return { given: jsonOf(oracle.currentOf(fn, message)?.data), outcome: wasRefused ? outcome : [] };
  }

  function checkPassed(fn: string, { message, run }: PassedMessage): void {
    const label = labelOf(message);
    if (!run) violated('Durable', fn, message, `${fn} passed ${label} without handling it`);
    else if (run.outcome === undefined) violated('Held', fn, message, `${fn} passed ${label}, which failed`);
    else if (!oracle.isDataOf(fn, message, run.given))
      violated('Held', fn, message, `${fn} committed a run of ${label} from before its correction`);
  }

  /** The signatures of what a message must produce: what its handler returned, or for a forwarder the event itself. */
  function resultsOf(fn: string, { message, run }: PassedMessage): string[] {
    const { entry, envelope } = message;
    if (isForwarder(fn)) return [signature({ ...entry, ...history.correctionOf(fn, message)?.replacement })];
    const parts = [run?.outcome].flat().filter((part) => part !== undefined) as (Outgoing | Answer)[];
    const mapped = parts.findLast((part) => 'command' in part)?.kind === 'refusal' && !entry.awaited;
    return [
      ...parts.filter((part) => 'type' in part),
      ...(mapped && entry.onRefusal ? [entry.onRefusal] : []),
    ].map(({ type, data }) => signature({ type, data, causationId: envelope.id }));
  }

  /** What is forwarded, or stands ready for a refusal, may have been read before an erasure changed it. */
  function asRead(fn: string, passed: PassedMessage, stored: readonly Logged[]): PassedMessage {
    if (passed.message.former.length === 0) return passed;
    const signatures = new Set(stored.map(({ entry }) => signature(entry)));
    const forms = formsOf(passed.message).map((message) => ({ ...passed, message }));
    return forms.find((form) => resultsOf(fn, form).every((one) => signatures.has(one))) ?? passed;
  }

  function checkResults(fn: string, moved: readonly PassedMessage[][], { commits }: Effects): void {
    const lists = commits.flatMap(({ events, sends }) => [events, sends]);
    const byCursor = moved.map((passed) => passed.map((one) => asRead(fn, one, lists.flat())));
    const expected = byCursor.map((passed) => passed.flatMap((one) => resultsOf(fn, one)));
    const missing = expected.flat();
    for (const stored of lists.flat()) {
      const index = missing.indexOf(signature(stored.entry));
      if (index >= 0) missing.splice(index, 1);
      else violated('Once', fn, stored, `${fn} stored ${labelOf(stored)}, which no message it passed gave`);
    }
    const [lost] = missing;
    const source = lost && byCursor.flat().find((one) => resultsOf(fn, one).includes(lost))?.message;
    if (source) violated('Once', fn, source, `${fn} passed ${labelOf(source)} without all that it gave`);
    for (const list of lists) {
      const stored = [...new Set(list.map(({ entry }) => signature(entry)))];
      for (const results of expected) {
        const places = stored.map((one) => results.indexOf(one)).filter((place) => place >= 0);
        const [first] = list;
        if (first && places.some((place, index) => place < (places[index - 1] ?? 0)))
          violated('Ordered', fn, first, `${fn} stored the results of one log out of order`);
      }
    }
  }

  /** A decision that records events must have been made on the state of all the events before them. */
  function checkState(fn: string, { message, run }: PassedMessage, { commits }: Effects): void {
    const { id } = message.envelope;
    const first = commits.flatMap(({ events }) => events).find(({ entry }) => entry.causationId === id);
    if (run?.state === undefined || !first || history.logs.get(nameOf(first.log))?.isBeingErased) return;
    const state = jsonOf(oracle.stateOf(fn, first.log, first.position - 1));
    if (state === run.state) return;
    const detail = `${fn} decided ${labelOf(message)} on ${run.state}, but its log adds up to ${state}`;
    violated('Rebuildable', fn, first, detail);
  }

  return {
    started(run) {
      const { process } = run;
      const runs = getOrCreate(runsOf, process, () => []);
      if (run.isAtOnce) {
        world.trace(process.name, `decides ${run.messageId} at once`, { fn: process.fn });
        runs.push(run);
        return;
      }
      const { input } = required(subscribers[process.fn], `the subscriber ${process.fn}`);
      const message = required(history.find(input, run.messageId), `the message ${run.messageId}`);
      world.trace(process.name, `runs ${labelOf(message)}`, { fn: process.fn, log: nameOf(message.log) });
      checkOrder(run, message, runs);
      finished.started(run, message);
      idempotency.started(run, message);
      runs.push(run);
    },
    called: idempotency.called,
    onWrite(process) {
      const count = runsOf.get(process)?.length ?? 0;
      return (effects) => {
        const runs = runsOf.get(process)?.slice(0, count) ?? [];
        // What the API stores with a command that it has answered is checked as the work of the command's handler.
        const answered = effects.commits.find(({ sends }) => sends[0]?.entry.answered);
        const fn = answered?.sends[0]?.entry.to ?? process.fn;
        const results = { ...effects, commits: effects.commits.filter((commit) => commit !== answered) };
        finished.stored(effects);
        for (const commit of effects.commits) checkCommit(commit, process);
        // A topic's subscription is not part of the app, and its cursor may be moved anywhere.
        const moves = effects.moves.filter(({ cursor }) => subscribers[cursor.subscriber]);
        const byCursor = moves.map((move) => {
          const passed = passedBy(move, runs, effects);
          if (isObserved(move.cursor.subscriber))
            for (const one of passed) checkPassed(move.cursor.subscriber, one);
          return passed;
        });
        if (isObserved(fn) || isForwarder(fn)) checkResults(fn, byCursor, results);
        for (const passed of byCursor.flat()) checkState(fn, passed, effects);
      };
    },
  };
}

/** An earlier event of a debounced burst is handled by the burst's run, and has no results of its own. */
function lastRunOf(runs: readonly HandlerRun[], { envelope: { id } }: Logged): PassedMessage['run'] {
  const run = runs.findLast(({ messageId, earlier }) => messageId === id || earlier?.has(id));
  const given = run?.earlier?.get(id);
  return given === undefined ? run : { given, outcome: run?.outcome && [] };
}

function signature({ causationId, type, data }: Pick<Entry, 'causationId' | 'type' | 'data'>): string {
  return jsonOf([causationId, type, data]);
}
