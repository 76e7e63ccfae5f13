import type { CursorId } from '../../core/log/wake.ts';
import { type HandlerRun, jsonOf, type Witness } from './handlers.ts';
import { type Effects, type Ledger, type Logged, nameOf } from './ledger.ts';
import { labelOf } from './trace.ts';
import type { Truth } from './truth.ts';
import type { World } from './world.ts';

/** A handler may make an id of a part of its key. This much of it must be there. */
const KEY_CHARACTERS = 12;

/** A handler may run again. Then it must get the same idempotency key, and what it calls must get that key too. */
export function outsideCallChecks(
  world: World,
  { ledger }: Truth,
  repeatable: readonly string[],
): { started(run: HandlerRun, message: Logged): void; called: Witness['called'] } {
  const byKey = new Map<string, { fn: string; message: Logged; runs: HandlerRun[] }>();
  const keyCounts = new Map<string, number>();

  /** Each correction and each replay brings one more. */
  function keysAllowed(fn: string, message: Logged): number {
    return (1 + (ledger.correctionOf(fn, message)?.number ?? 0)) * (1 + replaysOf(ledger, fn));
  }

  return {
    started(run, message) {
      const { idempotencyKey, process } = run;
      if (idempotencyKey === undefined) return;
      const { fn } = process;
      const violated = (detail: string): void =>
        world.violated('Once', `${fn} got ${labelOf(message)} ${detail}`, { fn, log: nameOf(message.log) });
      const known = byKey.get(idempotencyKey);
      if (known) {
        const isSame = known.fn === fn && known.message === message && known.runs[0]?.given === run.given;
        if (!isSame) violated('with the idempotency key of other work');
        known.runs.push(run);
        return;
      }
      byKey.set(idempotencyKey, { fn, message, runs: [run] });
      const count = (keyCounts.get(`${fn} ${run.messageId}`) ?? 0) + 1;
      keyCounts.set(`${fn} ${run.messageId}`, count);
      if (count > 1 && count > keysAllowed(fn, message)) violated('again, with another idempotency key');
    },
    called(run, call) {
      const { idempotencyKey = '', process } = run;
      const { method, args } = call;
      const { fn, message, runs } = byKey.get(idempotencyKey) as NonNullable<ReturnType<typeof byKey.get>>;
      const subject = { fn, log: nameOf(message.log) };
      world.note(process.name, `calls ${method}`, subject);
      run.calls.push(call);
      const isRepeat = runs.some(
        (other) => other !== run && other.calls.some((one) => one.method === method),
      );
      if (!isRepeat || repeatable.some((name) => `${method}.`.startsWith(`${name}.`))) return;
      if (jsonOf(args).includes(idempotencyKey.slice(0, KEY_CHARACTERS))) return;
      const detail =
        `${fn} ran again for ${labelOf(message)}, and called ${method} again without the idempotency key. ` +
        `Pass the key, or list ${method} in \`repeatable\` if a second call does no harm.`;
      world.violated('Once', detail, subject);
    },
  };
}

/**
 * A processor does not run a message again that was committed or discarded. Only an invocation that was under way
 * by then may still run it, since it may have read the progress before.
 */
export function finishedChecks(
  world: World,
  { ledger }: Truth,
): { stored(effects: Effects): void; started(run: HandlerRun, message: Logged): void } {
  const finishedAt = new Map<string, number>();

  function finish(cursor: CursorId, isFinished: (position: number) => boolean): void {
    for (const { position, envelope } of ledger.messagesFor(cursor.subscriber, cursor)) {
      const name = `${cursor.subscriber} ${envelope.id}`;
      if (isFinished(position) && !finishedAt.has(name)) finishedAt.set(name, world.scheduler.now());
    }
  }

  return {
    stored({ moves, incidents }) {
      for (const { cursor, from, to } of moves) {
        const start = from?.position ?? (to.until === undefined ? 0 : to.position);
        const isSetAside = (position: number): boolean =>
          ledger.progressOf({ ...cursor, branch: `only-${position}` })?.position === position - 1;
        finish(cursor, (position) => position > start && position <= to.position && !isSetAside(position));
      }
      for (const { lane: cursor, position } of incidents) {
        const correction = ledger.correctionOf(cursor.subscriber, { log: cursor, position });
        if (correction && !correction.replacement) finish(cursor, (other) => other === position);
      }
    },
    started({ process, messageId, idempotencyKey }, message) {
      // An aggregate's `decide` has no key. It is pure, and may still run after its `consult` was given up.
      if (idempotencyKey === undefined) return;
      const { fn } = process;
      const time = finishedAt.get(`${fn} ${messageId}`) ?? Infinity;
      if (time >= process.invokedAt() || replaysOf(ledger, fn) > 0) return;
      const detail = `${fn} ran ${labelOf(message)} again, after it was committed or discarded`;
      world.violated('Once', detail, { fn, log: nameOf(message.log) });
    },
  };
}

function replaysOf({ cursors }: Ledger, fn: string): number {
  return [...cursors.values()].filter(
    ({ cursor }) => cursor.subscriber === fn && cursor.branch?.startsWith('replay-'),
  ).length;
}
