import { forwarderOf } from '../../core/contracts/address.ts';
import type { Entry } from '../../core/log/entries.ts';
import type { SubscriberPlan } from '../../core/runtime/plan.ts';
import type { Answer, Outgoing } from '../../model/messages.ts';
import { type HandlerRun, jsonOf, type Witness } from './handlers.ts';
import { type Effects, type Logged, type LoggedCommit, type Move, nameOf } from './ledger.ts';
import type { Process } from './process.ts';
import { finishedChecks, outsideCallChecks } from './repeats.ts';
import { labelOf } from './trace.ts';
import type { Truth } from './truth.ts';
import type { PromiseName, World } from './world.ts';

/** Checks each run of a handler and each stored write against the logs, as they happen. */
export interface Referee extends Witness {
  /** Called when a write is sent, since only the runs until then can be in it. */
  judgeOf(process: Process): (effects: Effects) => void;
}

/** A message that a write passes, with the run that it takes the result of. */
interface Passed {
  readonly message: Logged;
  readonly run?: Pick<HandlerRun, 'given' | 'state' | 'outcome'>;
}

export function referee(world: World, truth: Truth, repeatable: readonly string[]): Referee {
  const { ledger, subscribers } = truth;
  const runsOf = new Map<Process, HandlerRun[]>();
  const outside = outsideCallChecks(world, truth, repeatable);
  const finished = finishedChecks(world, truth);
  const violated = (promise: PromiseName, fn: string, { log }: Pick<Logged, 'log'>, detail: string): void =>
    world.violated(promise, detail, { fn, log: nameOf(log) });
  const isForwarder = (fn: string): boolean => fn === forwarderOf(subscribers[fn]?.domain ?? '');
  const isWatched = (fn: string): boolean =>
    ['processor', 'aggregate'].includes(truth.definitionOf(fn)?.kind ?? '');

  /** Whatever comes before a message has been passed, or has just been handled and waits for the same commit. */
  function checkOrder(run: HandlerRun, message: Logged, earlier: readonly HandlerRun[]): void {
    const { fn } = run.process;
    if ((truth.definitionOf(fn) as { ordered?: boolean }).ordered === false) return;
    const { position = 0, deliveryState } = ledger.progressOf({ ...message.log, subscriber: fn }) ?? {};
    const isHandled = ({ envelope }: Logged): boolean =>
      earlier.some(
        ({ messageId, invocation, outcome }) =>
          messageId === envelope.id && invocation === run.invocation && outcome !== undefined,
      );
    const overtaken = ledger
      .messagesFor(fn, message.log)
      .filter((other) => other.position > position && other.position < message.position)
      .find((other) => !isHandled(other) && truth.currentOf(fn, other));
    if (!overtaken) return;
    const promise = deliveryState?.attempts ? 'Held' : 'Ordered';
    violated(promise, fn, message, `${fn} got ${labelOf(message)} before ${labelOf(overtaken)} was handled`);
  }

  function checkSlot({ commit, previous }: LoggedCommit, { fn }: Process): void {
    const name = nameOf(commit.log);
    if (commit.number !== (previous?.number ?? 0) + 1 || commit.after !== (previous?.sequence ?? 0)) {
      const detail = `${fn} stored commit ${commit.number} of ${name}, which had ${previous?.number ?? 0}`;
      violated('Durable', fn, commit, detail);
    }
    if (commit.time < (previous?.time ?? 0)) violated('Ordered', fn, commit, `Time went back in ${name}`);
  }

  function passedBy({ cursor, from, to }: Move, runs: readonly HandlerRun[], effects: Effects): Passed[] {
    const fn = cursor.subscriber;
    const start = from?.position ?? (to.until === undefined ? 0 : to.position);
    if (to.position < start) {
      violated(
        'Once',
        fn,
        { log: cursor },
        `${fn} went back from ${start} to ${to.position} in ${nameOf(cursor)}`,
      );
    }
    const incident = ledger.incidents.get(from?.deliveryState.incident ?? '');
    if (incident && !incident.resolution && to.deliveryState.incident !== incident.id) {
      violated('Held', fn, { log: cursor }, `${fn} went on in ${nameOf(cursor)} while its incident was open`);
    }
    const isSetAside = ({ position }: Logged): boolean =>
      effects.moves.some((side) => side.cursor.branch === `only-${position}` && !side.from);
    return ledger
      .messagesFor(fn, cursor)
      .filter(({ position }) => position > start && position <= to.position)
      .filter((message) => !isSetAside(message) && truth.currentOf(fn, message))
      .map((message) => ({
        message,
        run:
          staleVersion(fn, message, effects) ?? runs.findLast((run) => run.messageId === message.envelope.id),
      }));
  }

  /** A command that expects another version than its log has is refused without its handler. */
  function staleVersion(fn: string, message: Logged, { commits }: Effects): Passed['run'] {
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
    return { given: jsonOf(truth.currentOf(fn, message)?.data), outcome: wasRefused ? outcome : [] };
  }

  function checkPassed(fn: string, { message, run }: Passed): void {
    const label = labelOf(message);
    if (!run) violated('Durable', fn, message, `${fn} passed ${label} without handling it`);
    else if (run.outcome === undefined) violated('Held', fn, message, `${fn} passed ${label}, which failed`);
    else if (run.given !== jsonOf(truth.currentOf(fn, message)?.data))
      violated('Held', fn, message, `${fn} committed a run of ${label} from before its correction`);
  }

  /** What a message brings about: what its handler returned, or for a forwarder the event itself. */
  function resultsOf(fn: string, { message, run }: Passed): string[] {
    const { entry, envelope } = message;
    if (isForwarder(fn)) return [signature({ ...entry, ...ledger.correctionOf(fn, message)?.replacement })];
    const parts = [run?.outcome].flat().filter((part) => part !== undefined) as (Outgoing | Answer)[];
    const mapped = parts.findLast((part) => 'command' in part)?.kind === 'refusal' && !entry.awaited;
    return [
      ...parts.filter((part) => 'type' in part),
      ...(mapped && entry.onRefusal ? [entry.onRefusal] : []),
    ].map(({ type, data }) => signature({ type, data, causationId: envelope.id }));
  }

  function checkResults(fn: string, byCursor: readonly Passed[][], { commits }: Effects): void {
    const lists = commits.flatMap(({ events, sends }) => [events, sends]);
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
        if (places.some((place, index) => place < (places[index - 1] ?? 0)))
          violated('Ordered', fn, list[0] as Logged, `${fn} stored the results of one log out of order`);
      }
    }
  }

  /** A decision that records events was made on the state of all the events before them. */
  function checkState(fn: string, { message, run }: Passed, { commits }: Effects): void {
    const { id } = message.envelope;
    const first = commits.flatMap(({ events }) => events).find(({ entry }) => entry.causationId === id);
    if (run?.state === undefined || !first) return;
    const state = jsonOf(truth.stateOf(fn, first.log, first.position - 1));
    if (state === run.state) return;
    const detail = `${fn} decided ${labelOf(message)} on ${run.state}, but its log adds up to ${state}`;
    violated('Rebuildable', fn, first, detail);
  }

  return {
    started(run) {
      const { process } = run;
      const runs = runsOf.get(process) ?? [];
      const message = ledger.find((subscribers[process.fn] as SubscriberPlan).input, run.messageId) as Logged;
      world.note(process.name, `runs ${labelOf(message)}`, { fn: process.fn, log: nameOf(message.log) });
      checkOrder(run, message, runs);
      finished.started(run, message);
      outside.started(run, message);
      runs.push(run);
      runsOf.set(process, runs);
    },
    called: outside.called,
    judgeOf(process) {
      const { fn } = process;
      const count = runsOf.get(process)?.length ?? 0;
      return (effects) => {
        const runs = runsOf.get(process)?.slice(0, count) ?? [];
        finished.stored(effects);
        for (const commit of effects.commits) checkSlot(commit, process);
        // A topic's subscription is not part of the app, and may be moved at will.
        const moves = effects.moves.filter(({ cursor }) => subscribers[cursor.subscriber]);
        const byCursor = moves.map((move) => {
          const passed = passedBy(move, runs, effects);
          if (isWatched(move.cursor.subscriber))
            for (const one of passed) checkPassed(move.cursor.subscriber, one);
          return passed;
        });
        if (isWatched(fn) || isForwarder(fn)) checkResults(fn, byCursor, effects);
        for (const passed of byCursor.flat()) checkState(fn, passed, effects);
      };
    },
  };
}

function signature({ causationId, type, data }: Pick<Entry, 'causationId' | 'type' | 'data'>): string {
  return jsonOf([causationId, type, data]);
}
