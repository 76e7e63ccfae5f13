import { address, byType } from '../../core/contracts/index.ts';
import type { Reply } from '../../core/delivery/index.ts';
import { type OutboxMessage, readEvent, sendEnvelope, sequenceBefore } from '../../core/log/index.ts';
import { failureOf, isUnavailable } from '../../core/ports/index.ts';
import type { Runtime } from '../../core/runtime/index.ts';
import type { LogId } from '../../core/store/index.ts';
import type { Aggregate } from '../../model/aggregate.ts';
import { BatonError, hasBrand } from '../../model/errors.ts';
import type { Envelope } from '../../model/messages.ts';
import { decider, staysIn, tentative } from './decide.ts';
import { type Instance, loadInstance } from './state.ts';

/** A point in a log. With neither field, its end. */
export interface Moment {
  readonly sequence?: number;
  /** Epoch milliseconds. Events of this very time are included. */
  readonly at?: number;
}

export interface PastState extends LogId {
  /** Of the last event in it. */
  readonly sequence: number;
  readonly time: string | null;
  readonly state: unknown;
}

export interface Imagined {
  readonly sequence: number;
  readonly state: unknown;
  readonly decisions: readonly (Reply & {
    readonly events: readonly Envelope[];
    /** What would go to other logs and handlers. It is not followed further. */
    readonly sends: readonly Pick<OutboxMessage, 'kind' | 'type' | 'data'>[];
  })[];
}

async function instanceAt(
  runtime: Runtime,
  aggregate: Aggregate,
  log: LogId,
  { sequence: wanted, at }: Moment,
): Promise<Instance> {
  const sequence = at === undefined ? wanted : await sequenceBefore(runtime, log, at + 1);
  const instance = await loadInstance(runtime, aggregate, log.key, { sequence });
  const reached = instance.head?.sequence ?? 0;
  if (reached >= (sequence ?? 0)) return instance;
  throw new BatonError('beyond-the-end', `sequence: is ${sequence}, but the log ends at ${reached}`, {
    status: 404,
  });
}

export async function stateAt(
  runtime: Runtime,
  aggregate: Aggregate,
  key: string,
  moment: Moment = {},
): Promise<PastState> {
  const log = { stream: aggregate.stream, key };
  const { state, head } = await instanceAt(runtime, aggregate, log, moment);
  const sequence = head?.sequence ?? 0;
  const last = sequence > 0 ? await readEvent(runtime, log, sequence) : undefined;
  return { ...log, sequence, time: last?.envelope.time ?? null, state: JSON.parse(state) };
}

/** The state after commands that are decided, one after another, and not stored. */
export async function whatIf(
  runtime: Runtime,
  aggregate: Aggregate,
  key: string,
  commands: readonly { readonly type: string; readonly data?: unknown }[],
  moment: Moment = {},
): Promise<Imagined> {
  const log = { stream: aggregate.stream, key };
  const types = byType(aggregate.on);
  const context = { wiring: runtime.wiring, now: runtime.clock.now() };
  const entries = commands.map(({ type: name, data }, index): OutboxMessage => {
    const path = `commands[${index}].`;
    const type = types.get(name);
    if (!type) throw new BatonError('unknown-command', `${path}type: is not a command of ${log.stream}`);
    const provenance = { source: 'what-if', hops: 0 };
    return { ...address(context, type, { data, key }, { provenance, path }), awaited: true };
  });

  const decide = decider(runtime, aggregate).begin();
  let decided = tentative(runtime, log, await instanceAt(runtime, aggregate, log, moment));
  const decisions: Imagined['decisions'][number][] = [];
  for (const [index, entry] of entries.entries()) {
    const { commit } = decided;
    const delivery = {
      position: index + 1,
      slot: commit.slot,
      entry,
      envelope: sendEnvelope(commit, entry, index),
    };
    const { next, reply, events, sends } = await decide(decided, delivery).catch((cause) => {
      if (isUnavailable(cause) || hasBrand(cause, 'not-ready')) throw cause;
      const message = `commands[${index}]: would fail: ${failureOf(cause).message}`;
      throw new BatonError('decision-failed', message, { cause, status: 422 });
    });
    const elsewhere = sends.filter((send) => !staysIn(commit, send));
    decisions.push({
      ...reply,
      events,
      sends: elsewhere.map(({ kind, type, data }) => ({ kind, type, data })),
    });
    decided = next;
  }
  return { sequence: decided.commit.sequence, state: JSON.parse(decided.state), decisions };
}
